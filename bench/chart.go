package main

import (
	"bytes"
	"context"
	"fmt"
	"html"
	"os"
	"regexp"
	"strconv"

	"github.com/yonder-hpc/yonder/bench/internal/harness"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/output"
)

const (
	figuresPage = "docs/performance.md"
	chartFile   = "docs/images/performance.svg"
)

var chartRow = regexp.MustCompile(`(?m)^\| ([^|]+) \|.*\*\*([\d.]+)\*\*`)

// drawChart draws the published ratios to C with MPI, so that the chart cannot differ from the table.
func drawChart(context.Context, *harness.Env) error {
	page, err := os.ReadFile(figuresPage)
	if err != nil {
		return err
	}
	rows := chartRow.FindAllStringSubmatch(string(page), -1)
	if len(rows) == 0 {
		return fmt.Errorf("%s has no row with a bold ratio", figuresPage)
	}
	const width, left, top, unit, bar, pitch = 720, 230, 16, 180, 20, 30
	bottom := top + pitch*len(rows)
	var svg bytes.Buffer
	line := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	line(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">`, width, bottom+26)
	line(`<rect width="100%%" height="100%%" fill="white"/>`)
	line(`<path d="M%d %dV%d" stroke="black" stroke-dasharray="4"/>`, left+unit, top-6, bottom)
	line(`<text x="%d" y="%d" text-anchor="middle">C with MPI = 1; longer is faster</text>`, left+unit, bottom+16)
	for i, row := range rows {
		ratio, err := strconv.ParseFloat(row[2], 64)
		if err != nil {
			return fmt.Errorf("%s: %s: %w", figuresPage, row[1], err)
		}
		y := top + pitch*i
		line(`<text x="%d" y="%d" text-anchor="end">%s</text>`, left-10, y+bar-5, html.EscapeString(row[1]))
		line(`<rect x="%d" y="%d" width="%.0f" height="%d" fill="#1f6fb2"/>`, left, y, unit*ratio, bar)
		line(`<text x="%.0f" y="%d" text-anchor="end" fill="white">%s</text>`, left+unit*ratio-4, y+bar-5, row[2])
	}
	line(`</svg>`)
	return output.Write(dist.Team{}, chartFile, func(f *output.File) error {
		_, err := f.WriteAt(svg.Bytes(), 0)
		return err
	})
}
