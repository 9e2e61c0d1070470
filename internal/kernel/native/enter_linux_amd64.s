#include "textflag.h"
#include "funcdata.h"

// func enter(code uintptr, frame *uint64)
TEXT ·enter(SB), 0, $16-16
	NO_LOCAL_POINTERS
	MOVQ code+0(FP), AX
	MOVQ frame+8(FP), DI
	CALL AX
	RET
