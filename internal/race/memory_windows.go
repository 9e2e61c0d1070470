package race

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

func mapPages(bytes int) (unsafe.Pointer, error) {
	address, err := windows.VirtualAlloc(0, uintptr(bytes), windows.MEM_COMMIT|windows.MEM_RESERVE, windows.PAGE_READWRITE)
	return *(*unsafe.Pointer)(unsafe.Pointer(&address)), err
}

func unmapPages(mem []byte) {
	_ = windows.VirtualFree(uintptr(unsafe.Pointer(&mem[0])), 0, windows.MEM_RELEASE)
}
