//go:build !race

#include "textflag.h"

// Prefetches run 64 rows ahead. They never fault, so they may pass the end.
#define COPY_COLUMNS(MOVE) \
	MOVQ DX, R10 \
	SHLQ $6, R10 \
	LEAQ (SI)(R10*1), R11 \
	ADDQ R9, R10 \
	XORQ AX, AX \
row: \
	PREFETCHT1 (R10)(AX*1) \
	PREFETCHT1 (R11)(AX*1) \
	MOVE (SI)(AX*1), BX \
	MOVE (R9)(AX*1), R12 \
	MOVE BX, (DI)(AX*1) \
	MOVE R12, (R8)(AX*1) \
	ADDQ DX, AX \
	CMPQ AX, CX \
	JLT  row

#define LOAD_ARGUMENTS \
	MOVQ dst+0(FP), DI \
	MOVQ src+8(FP), SI \
	MOVQ twinDst+16(FP), R8 \
	MOVQ twinSrc+24(FP), R9 \
	MOVQ length+32(FP), CX \
	MOVQ stride+40(FP), DX

TEXT ·copyColumns4(SB), NOSPLIT, $0-48
	LOAD_ARGUMENTS
	COPY_COLUMNS(MOVL)
	RET

TEXT ·copyColumns8(SB), NOSPLIT, $0-48
	LOAD_ARGUMENTS
	COPY_COLUMNS(MOVQ)
	RET
