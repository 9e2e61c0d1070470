package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/yonder-hpc/yonder/internal/setting"
)

// environmentTopic is the text of "yonder help environment".
func environmentTopic() *cobra.Command {
	var text strings.Builder
	text.WriteString("These environment variables adjust every Yonder program.\n")
	for _, s := range setting.All {
		fmt.Fprintf(&text, "\n%s (default: %s)\n    %s", s.Name, s.Default, s.Meaning)
	}
	return &cobra.Command{Use: "environment", Short: "The environment variables", Long: text.String()}
}
