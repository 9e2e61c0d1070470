//go:build !race

#include "textflag.h"

// Adds CX bytes, a positive multiple of 128, from SI and DX into DI.
#define ADD_ALL(ADD) \
	XORL    AX, AX                \
loop:                             \
	VMOVUPS (SI)(AX*1), Y0        \
	VMOVUPS 32(SI)(AX*1), Y1      \
	VMOVUPS 64(SI)(AX*1), Y2      \
	VMOVUPS 96(SI)(AX*1), Y3      \
	ADD     (DX)(AX*1), Y0, Y0    \
	ADD     32(DX)(AX*1), Y1, Y1  \
	ADD     64(DX)(AX*1), Y2, Y2  \
	ADD     96(DX)(AX*1), Y3, Y3  \
	VMOVUPS Y0, (DI)(AX*1)        \
	VMOVUPS Y1, 32(DI)(AX*1)      \
	VMOVUPS Y2, 64(DI)(AX*1)      \
	VMOVUPS Y3, 96(DI)(AX*1)      \
	ADDQ    $128, AX              \
	CMPQ    AX, CX                \
	JB      loop                  \
	VZEROUPPER

// func addFloat64s(dst, a, b []byte)
TEXT ·addFloat64s(SB), NOSPLIT, $0-72
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ a_base+24(FP), SI
	MOVQ b_base+48(FP), DX
	ADD_ALL(VADDPD)
	RET

// func addFloat32s(dst, a, b []byte)
TEXT ·addFloat32s(SB), NOSPLIT, $0-72
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ a_base+24(FP), SI
	MOVQ b_base+48(FP), DX
	ADD_ALL(VADDPS)
	RET
