package cuda

import (
	"errors"
	"fmt"
	"sync"

	"github.com/yonder-hpc/yonder/internal/clib"
	"github.com/yonder-hpc/yonder/internal/device/driver"
)

var nvrtc = sync.OnceValues(func() (*driver.Library, error) {
	return driver.Load("libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12")
})

func callNVRTC(name string, args ...any) error {
	l, err := nvrtc()
	if err != nil {
		return fmt.Errorf("no CUDA compiler: put the directory of NVRTC 12 or 13 in LD_LIBRARY_PATH: %w", err)
	}
	result, err := l.Call(name, args...)
	if err == nil && int32(result) != 0 {
		err = fmt.Errorf("%s: NVRTC error %d", name, int32(result))
	}
	return err
}

// compile returns machine code, which unlike PTX needs no driver as new as the compiler.
func compile(source, architecture string) (cubin []byte, err error) {
	defer clib.KeepSignals()()
	var program uintptr
	if err := callNVRTC("nvrtcCreateProgram", &program, driver.CString(source), driver.CString("kernel.cu"), 0, 0, 0); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, callNVRTC("nvrtcDestroyProgram", &program)) }()
	var options []*byte
	for _, option := range []string{"--gpu-architecture=" + architecture, "--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true", "-w"} {
		options = append(options, &driver.CString(option)[0])
	}
	if err := callNVRTC("nvrtcCompileProgram", program, len(options), options); err != nil {
		log, logErr := output(program, "nvrtcGetProgramLog")
		return nil, errors.Join(fmt.Errorf("%w\n%s", err, driver.GoString(log)), logErr)
	}
	return output(program, "nvrtcGetCUBIN")
}

func output(program uintptr, name string) ([]byte, error) {
	var size int
	if err := callNVRTC(name+"Size", program, &size); err != nil {
		return nil, err
	}
	buffer := make([]byte, size)
	return buffer, callNVRTC(name, program, buffer)
}
