// Package driver is the half of the oracle that is linked with the kernels.
// It is built outside this module, so it imports only the standard library.
//
// A Request or Reply travels as a line of JSON, followed by its values' bytes.
package driver

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
)

// A Header describes a scalar or an array.
type Header struct {
	Type  string
	Shape []int
}

// A Request gives one call's arguments. Those that are keys of Same have no bytes.
type Request struct {
	Args []Header
	Same map[int]int
}

// A Reply gives one call's outcome.
type Reply struct {
	Args, Results []Header
	Panic         string
}

// Send writes a Request or a Reply.
func Send[M Request | Reply](out io.Writer, message M) error {
	return json.NewEncoder(out).Encode(message)
}

// Receive reads a Request or a Reply.
func Receive[M Request | Reply](in *bufio.Reader) (message M, err error) {
	line, err := in.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &message)
	}
	return message, err
}

// Main answers a request on standard input for each function in turn, into
// the file that the program's argument names, which leaves kernels free to print.
func Main(functions ...any) {
	if err := serve(functions, os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve(functions []any, path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	in, out := bufio.NewReaderSize(os.Stdin, 1<<20), bufio.NewWriterSize(file, 1<<20)
	for _, f := range functions {
		if err := answer(reflect.ValueOf(f), in, out); err != nil {
			return err
		}
	}
	return file.Close()
}

func answer(f reflect.Value, in *bufio.Reader, out *bufio.Writer) error {
	request, err := Receive[Request](in)
	if err != nil {
		return err
	}
	var params, values []reflect.Value
	for i := range f.Type().NumIn() {
		params = append(params, reflect.New(f.Type().In(i)).Elem())
		values = leaves(values, params[i])
	}
	if err := fillArgs(values, request, in); err != nil {
		return err
	}
	results, panicked := call(f, params)
	for _, r := range results {
		addressable := reflect.New(r.Type()).Elem()
		addressable.Set(r)
		values = leaves(values, addressable)
	}
	headers := make([]Header, len(values))
	for i, v := range values {
		if headers[i], err = describe(v); err != nil {
			return err
		}
		if i < len(request.Args) && slices.Contains(request.Args[i].Shape, 0) && slices.Contains(headers[i].Shape, 0) {
			headers[i] = request.Args[i] // nested slices forget the extents below an empty one
		}
	}
	if err := Send(out, Reply{headers[:len(request.Args)], headers[len(request.Args):], panicked}); err != nil {
		return err
	}
	for i, v := range values {
		if err := writeRows(out, v, headers[i].Shape); err != nil {
			return err
		}
	}
	return out.Flush()
}

func fillArgs(args []reflect.Value, request Request, in io.Reader) error {
	if len(args) != len(request.Args) {
		return fmt.Errorf("the parameters take %d values, not %d", len(args), len(request.Args))
	}
	for i, v := range args {
		first, same := request.Same[i]
		switch {
		case !same:
			if err := fill(v, request.Args[i], in); err != nil {
				return fmt.Errorf("argument %d: %w", i, err)
			}
		case v.Kind() == reflect.Slice && args[first].CanConvert(v.Type()):
			v.Set(args[first].Convert(v.Type()))
		default:
			return fmt.Errorf("argument %d (%v) cannot be the same array as argument %d (%v)", i, v.Type(), first, args[first].Type())
		}
	}
	return nil
}

func call(f reflect.Value, params []reflect.Value) (results []reflect.Value, panicked string) {
	running = nil
	defer func() {
		if cause := recover(); cause != nil {
			if panicked = fmt.Sprint(cause); panicked == "" {
				panicked = "panic"
			}
		}
	}()
	if f.Type().IsVariadic() {
		return f.CallSlice(params), ""
	}
	return f.Call(params), ""
}
