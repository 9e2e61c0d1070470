#include "textflag.h"
#include "funcdata.h"

// func enter(code uintptr, frame *uint64)
TEXT ·enter(SB), 0, $16-16
	NO_LOCAL_POINTERS
	MOVD code+0(FP), R1
	MOVD frame+8(FP), R0
	CALL (R1)
	RET
