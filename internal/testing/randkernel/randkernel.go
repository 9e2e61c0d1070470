// Package randkernel generates random kernels, to compare Yonder's compiler
// with Go's. Every kernel terminates without a panic and depends on nothing
// that Go leaves unspecified.
package randkernel

import (
	"bytes"
	"fmt"
	"go/format"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/yonder-hpc/yonder/internal/kernel/oracle"
)

const (
	maxLines       = 70
	dependenceNote = "// This kernel has a true dependence, or one array under two names.\n"
)

// Generate returns the kernel and arguments that belong to a seed.
func Generate(seed uint64) oracle.Job {
	random := rand.New(rand.NewPCG(seed, 0x9e3779b97f4a7c15))
	for {
		g := &generator{Rand: random, features: map[string]bool{}, helpers: map[string]string{}}
		g.kernel()
		if job := g.job(); bytes.Count(job.Source, []byte("\n")) <= maxLines {
			return job
		}
	}
}

// HasDependence reports whether a generated job has a nest that may be
// impossible to run in parallel, so that refusing it would be right.
func HasDependence(job oracle.Job) bool { return bytes.Contains(job.Source, []byte(dependenceNote)) }

// A variable is a name, or any expression, and its Go type.
type variable struct{ text, typ string }

// A generator writes one kernel.
type generator struct {
	*rand.Rand
	features map[string]bool
	names    int
	body     []string
	helpers  map[string]string // top-level declarations by name

	params, results []variable
	shared          []variable // locals that a nest moved into a helper may need
	hoisted         []variable // temporaries declared at the top, in the style of C
	args            []oracle.Value
	same            map[int]int

	sizes   []int    // of the grid's axes
	types   []string // the first is the type of u and v
	u, v    *field
	fields  []*field
	scalars []variable
	tables  map[int]string // of indices, by axis

	steps     int  // of the time loop being written, if its variable t is in scope
	noSums    bool // whether a float sum here might or might not be exact
	dependent bool
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g *generator) between(lo, hi int) int { return lo + g.IntN(hi-lo+1) }

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

// has reports whether this kernel may use a feature. Each kernel draws a few,
// since one that used all would only ever take the compiler's slowest path.
func (g *generator) has(feature string, percent int) bool {
	if _, drawn := g.features[feature]; !drawn {
		g.features[feature] = g.chance(percent)
	}
	return g.features[feature]
}

// sometimes reports whether to use a feature here.
func (g *generator) sometimes(feature string, percent int) bool {
	return g.has(feature, percent) && g.chance(35)
}

func (g *generator) name(prefix string) string {
	g.names++
	return prefix + strconv.Itoa(g.names)
}

func (g *generator) line(format string, args ...any) {
	g.body = append(g.body, fmt.Sprintf(format, args...))
}

// declare adds a top-level declaration, whose %[1]s is its name, once.
func (g *generator) declare(name, format string, args ...any) string {
	if g.helpers[name] == "" {
		g.helpers[name] = fmt.Sprintf(format, append([]any{name}, args...)...)
	}
	return name
}

func (g *generator) result(prefix, typ string) string {
	g.results = append(g.results, variable{g.name(prefix), typ})
	return g.results[len(g.results)-1].text
}

// outline moves what write writes into a function of its own, and calls that.
func (g *generator) outline(write func()) {
	body, hoisted, results := g.body, g.hoisted, len(g.results)
	g.body, g.hoisted = nil, nil
	write()
	text := g.declarations() + strings.Join(g.body, "\n")
	g.body, g.hoisted = body, hoisted
	needs := slices.Concat(g.params, g.shared, g.extents())
	if g.steps > 0 {
		needs = append(needs, variable{"t", "int"})
	}
	needs = usedIn(text, needs)
	name, gives := g.name("phase"), g.results[results:]
	if len(gives) == 0 {
		g.line("%s(%s)", name, texts(needs))
	} else {
		g.line("%s = %s(%s)", texts(gives), name, texts(needs))
		text += "\nreturn " + texts(gives)
	}
	g.declare(name, "func %s(%s) (%s) {\n%s\n}", signature(needs), signature(gives), text)
}

// declarations declares what the body so far assigns to without declaring.
func (g *generator) declarations() (text string) {
	var counters []variable
	for _, name := range loopNames {
		if strings.Contains(strings.Join(g.body, "\n"), "for "+name+" = ") {
			counters = append(counters, variable{name, "int"})
		}
	}
	if len(counters) > 0 {
		text = "var " + signature(counters) + "\n"
	}
	for _, v := range g.hoisted {
		text += "var " + v.text + " " + v.typ + "\n"
	}
	return text
}

func extent(axis int) string { return "n" + loopNames[axis] }

func (g *generator) extents() (list []variable) {
	for axis := range g.sizes {
		list = append(list, variable{extent(axis), "int"})
	}
	return list
}

var (
	word    = regexp.MustCompile(`\w+`)
	sumMark = regexp.MustCompile(`(?m)^(\t*)(.*?) +// (loop|update) (.*)$`)
)

func usedIn(text string, list []variable) []variable {
	words := word.FindAllString(text, -1)
	return slices.DeleteFunc(list, func(v variable) bool { return !slices.Contains(words, v.text) })
}

func texts(list []variable) string {
	var parts []string
	for _, v := range list {
		parts = append(parts, v.text)
	}
	return strings.Join(parts, ", ")
}

func signature(list []variable) string {
	var parts []string
	for i, v := range list {
		if i+1 < len(list) && list[i+1].typ == v.typ {
			v.typ = ""
		}
		parts = append(parts, v.text+" "+v.typ)
	}
	return strings.Join(parts, ", ")
}

func (g *generator) job() oracle.Job {
	body := g.declarations() + strings.Join(g.body, "\n")
	for axis, n := range slices.Backward(g.extents()) {
		if len(usedIn(body, []variable{n})) > 0 {
			body = fmt.Sprintf("%s := len(u%s)\n%s", n.text, strings.Repeat("[0]", axis), body)
		}
	}
	text := fmt.Sprintf("func Kernel(%s) (%s) {\n%s\n}\n", signature(g.params), signature(g.results), body)
	if g.dependent {
		text = dependenceNote + text
	}
	for _, name := range slices.Sorted(maps.Keys(g.helpers)) {
		text += "\n" + g.helpers[name] + "\n"
	}
	if strings.Contains(text, "math.") {
		text = "import \"math\"\n\n" + text
	}
	source, err := format.Source([]byte("package kernel\n\n" + text))
	if err != nil {
		panic(fmt.Sprintf("randkernel: %v in\n%s", err, text))
	}
	job := oracle.Job{Function: "Kernel", Args: g.args, Same: g.same}
	job.Source, job.ExactSums = extractSums(source)
	return job
}

// extractSums removes the comments "// loop s1 s2" and "// update s1" that
// carried the exact sums through formatting, and returns where they stood.
func extractSums(marked []byte) (source []byte, sums []oracle.ExactSum) {
	numbers := map[string]int{}
	for line := range bytes.Lines(marked) {
		m := sumMark.FindSubmatch(line)
		if m == nil {
			source = append(source, line...)
			continue
		}
		at := len(source) + len(m[1])
		source = fmt.Appendf(source, "%s%s\n", m[1], m[2])
		for name := range strings.FieldsSeq(string(m[4])) {
			if string(m[3]) == "loop" {
				numbers[name] = len(sums)
				sums = append(sums, oracle.ExactSum{Loop: at})
			} else {
				sum := &sums[numbers[name]]
				sum.Updates = append(sum.Updates, at)
			}
		}
	}
	return source, sums
}
