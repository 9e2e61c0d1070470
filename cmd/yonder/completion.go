package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/yonder-hpc/yonder/internal/kernel/driver"
	"github.com/yonder-hpc/yonder/internal/kernel/engines"
)

// addCompletions teaches shells the file, function, parameters and engine of "yonder run".
func addCompletions(run *cobra.Command) {
	run.ValidArgsFunction = completeArgument
	names := slices.Concat([]string{"auto"}, engines.Names(), []string{"opencl", "cuda"})
	cobra.CheckErr(run.RegisterFlagCompletionFunc("engine", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)))
	cobra.CheckErr(run.MarkFlagDirname("checkpoint"))
}

// completeArgument offers nothing from a file that cannot be read or compiled.
func completeArgument(_ *cobra.Command, args []string, partial string) (offers []string, _ cobra.ShellCompDirective) {
	switch {
	case len(args) == 0:
		return []string{"go"}, cobra.ShellCompDirectiveFilterFileExt
	case strings.Contains(partial, "="):
		return nil, cobra.ShellCompDirectiveDefault
	}
	source, _ := readSource(args[0])
	if len(args) == 1 {
		return functionsIn(source), cobra.ShellCompDirectiveNoFileComp
	}
	if program, err := driver.Load(args[0], source, args[1]); err == nil {
		for _, leaf := range driver.Leaves(program.Entry.Params, "parameter") {
			if !slices.ContainsFunc(args[2:], func(given string) bool { return strings.HasPrefix(given, leaf.Name+"=") }) {
				offers = append(offers, cobra.CompletionWithDesc(leaf.Name+"=", leaf.Type.Name))
			}
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

func functionsIn(source []byte) (names []string) {
	file, err := parser.ParseFile(token.NewFileSet(), "", string(source), parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	for _, declaration := range file.Decls {
		if f, ok := declaration.(*ast.FuncDecl); ok && f.Recv == nil {
			names = append(names, f.Name.Name)
		}
	}
	return names
}
