//go:build !race

#include "textflag.h"

// Adds CX bytes, a positive multiple of 128, from SI and DX into both DI and BX.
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
	VMOVUPS Y0, (BX)(AX*1)        \
	VMOVUPS Y1, 32(BX)(AX*1)      \
	VMOVUPS Y2, 64(BX)(AX*1)      \
	VMOVUPS Y3, 96(BX)(AX*1)      \
	ADDQ    $128, AX              \
	CMPQ    AX, CX                \
	JB      loop                  \
	VZEROUPPER

// func addFloat64s(dst, echo, a, b []byte)
TEXT ·addFloat64s(SB), NOSPLIT, $0-96
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ echo_base+24(FP), BX
	MOVQ a_base+48(FP), SI
	MOVQ b_base+72(FP), DX
	ADD_ALL(VADDPD)
	RET

// func addFloat32s(dst, echo, a, b []byte)
TEXT ·addFloat32s(SB), NOSPLIT, $0-96
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ echo_base+24(FP), BX
	MOVQ a_base+48(FP), SI
	MOVQ b_base+72(FP), DX
	ADD_ALL(VADDPS)
	RET
