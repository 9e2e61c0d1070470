package main

import (
	"flag"
	"fmt"
	"go/types"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"golang.org/x/tools/go/packages"

	"github.com/yonder-hpc/yonder/internal/setting"

	// With these, a change to any public package runs the test again.
	_ "github.com/yonder-hpc/yonder/offload"
	_ "github.com/yonder-hpc/yonder/stencil"
	_ "github.com/yonder-hpc/yonder/yondertest"
)

const recordFile = "../../api.txt"

var record = flag.Bool("record", false, "add new features to api.txt")

// Each line of the record is a promise. The flag adds lines, and never removes one.
func TestTheAPIIsAsRecorded(t *testing.T) {
	if testing.Short() {
		t.Skip("the API is the same in every build")
	}
	text, err := os.ReadFile(recordFile)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	offered := slices.Concat(goFeatures(t), commandFeatures())
	for _, line := range promised {
		if !slices.Contains(offered, line) {
			t.Errorf("this is gone or has changed, which breaks programs: %s", line)
		}
	}
	for _, line := range offered {
		switch {
		case strings.Contains(line, "internal/"):
			t.Errorf("this shows an internal type: %s", line)
		case !slices.Contains(promised, line) && !*record:
			t.Errorf("this is new; to promise it, run the test with -record: %s", line)
		}
	}
	if *record && !t.Failed() {
		slices.Sort(offered)
		if err := os.WriteFile(recordFile, []byte(strings.Join(offered, "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func commandFeatures() (lines []string) {
	for _, cmd := range commands() {
		lines = append(lines, "command "+cmd.Name())
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if lines = append(lines, fmt.Sprintf("command %s --%s %s", cmd.Name(), f.Name, f.Value.Type())); f.Shorthand != "" {
				lines = append(lines, fmt.Sprintf("command %s -%s is --%s", cmd.Name(), f.Shorthand, f.Name))
			}
		})
	}
	for _, s := range setting.All {
		lines = append(lines, "environment "+s.Name)
	}
	return lines
}

func goFeatures(t *testing.T) (lines []string) {
	const module = "github.com/yonder-hpc/yonder"
	all, err := packages.Load(&packages.Config{Mode: packages.NeedName}, module+"/...")
	if err != nil {
		t.Fatal(err)
	}
	var public []string
	for _, p := range all {
		if p.Name != "main" && !regexp.MustCompile(`/(internal|examples|docs)\b`).MatchString(p.PkgPath) {
			public = append(public, p.PkgPath)
		}
	}
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, public...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatal("the packages do not load: ", err)
	}
	for _, p := range loaded {
		for _, name := range p.Types.Scope().Names() {
			if object := p.Types.Scope().Lookup(name); object.Exported() {
				lines = append(lines, features(p.Name+"."+name, object)...)
			}
		}
	}
	return lines
}

// parameterName matches what callers cannot depend on.
var parameterName = regexp.MustCompile(`(\(|, )[a-z_]\w* `)

func spell(t types.Type) string {
	return parameterName.ReplaceAllString(types.TypeString(t, func(p *types.Package) string {
		if strings.Contains(p.Path(), "/internal/") {
			return p.Path()
		}
		return p.Name()
	}), "$1")
}

func features(name string, object types.Object) []string {
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("%s const %s = %s", name, spell(object.Type()), object.Val())}
	case *types.TypeName:
		return typeFeatures(name, types.Unalias(object.Type()).(*types.Named))
	case *types.Var:
		return []string{name + " var " + spell(object.Type())}
	}
	return []string{name + " " + spell(object.Type())}
}

func typeFeatures(name string, t *types.Named) (lines []string) {
	declaration := name + " type"
	for parameter := range t.TypeParams().TypeParams() {
		declaration += fmt.Sprintf(" [%s %s]", parameter, spell(parameter.Constraint()))
	}
	switch underlying := t.Underlying().(type) {
	case *types.Struct:
		if lines = append(lines, declaration+" struct"); types.Comparable(t) {
			lines = append(lines, name+" is comparable")
		}
		for field := range underlying.Fields() {
			if field.Exported() {
				lines = append(lines, fmt.Sprintf("%s.%s field %s", name, field.Name(), spell(field.Type())))
			}
		}
	case *types.Interface:
		if underlying.NumMethods() > 0 && !underlying.Method(0).Exported() {
			return []string{declaration + " sealed interface"}
		}
		return []string{declaration + " " + spell(underlying)}
	default:
		lines = append(lines, declaration+" "+spell(underlying))
	}
	for selection := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if method := selection.Obj(); method.Exported() {
			receiver := "pointer"
			if types.NewMethodSet(t).Lookup(nil, method.Name()) != nil {
				receiver = "value"
			}
			lines = append(lines, fmt.Sprintf("%s.%s %s method %s", name, method.Name(), receiver, spell(method.Type())))
		}
	}
	return lines
}
