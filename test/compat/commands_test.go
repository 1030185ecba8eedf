package compat_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

// The parts of a command's help.
var (
	usageLine   = regexp.MustCompile(`(?m)^Usage:\n  (tollgate(?: [a-z][a-z0-9-]*)*)(.*)$`)
	aliasesLine = regexp.MustCompile(`(?m)^Aliases:\n  (.*)$`)
	helpSection = regexp.MustCompile(`(?m)^(\S.*):\n((?:  .*\n)+)`)
	commandLine = regexp.MustCompile(`(?m)^  ([a-z][a-z0-9-]*) `)
	flagLine    = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)(?: (\S+))?  `)
)

// runner runs the CLI, and returns all that it printed.
type runner func(args ...string) string

func binaryRunner(cli harness.CLI) runner {
	return func(args ...string) string {
		result := cli.Run(args...)
		return result.Stdout + result.Stderr
	}
}

// describeCommands gives a fact for each spelling of a command, for each number
// of arguments that it takes, and for each flag and shorthand:
//
//	tollgate logs show: 1 argument
//	tollgate logs: --follow bool
//	tollgate logs: -f is --follow
//
// It reads the help. What the help hides is found only if known has a fact of it.
func describeCommands(run runner, known []string) []string {
	queue, knownOf := []string{"tollgate"}, map[string][]string{}
	for _, fact := range known {
		command, detail, _ := strings.Cut(fact, ": ")
		queue, knownOf[command] = append(queue, command), append(knownOf[command], detail)
	}
	var facts []string
	for seen := map[string]bool{}; len(queue) > 0; queue = queue[1:] {
		command := queue[0]
		if seen[command] {
			continue
		}
		seen[command] = true
		path := strings.Fields(command)[1:]
		help := run(slices.Concat(path, []string{"--help"})...)
		usage := usageLine.FindStringSubmatch(help)
		// An unknown command is answered with its parent's help.
		if usage == nil || len(strings.Fields(usage[1])) != 1+len(path) {
			continue
		}
		facts = append(facts, command)
		flags := shownFlags(help)
		for _, detail := range slices.Concat(argumentCounts(usage[2]), flags, hiddenFlags(run, path, flags, knownOf[command])) {
			facts = append(facts, command+": "+detail)
		}
		queue = append(queue, namedCommands(command, help)...)
	}
	return facts
}

// namedCommands returns a command's aliases and subcommands.
func namedCommands(command, help string) []string {
	var commands []string
	if aliases := aliasesLine.FindStringSubmatch(help); aliases != nil {
		for alias := range strings.SplitSeq(aliases[1], ", ") {
			commands = append(commands, command[:strings.LastIndex(command, " ")+1]+alias)
		}
	}
	for _, section := range helpSection.FindAllStringSubmatch(help, -1) {
		if slices.Contains([]string{"Usage", "Aliases", "Examples"}, section[1]) {
			continue
		}
		for _, line := range commandLine.FindAllStringSubmatch(section[2], -1) {
			commands = append(commands, command+" "+line[1])
		}
	}
	return commands
}

// argumentCounts reads a usage such as "SERVER [TOOL] [flags]". It has nothing to
// say of one with alternatives.
func argumentCounts(usage string) []string {
	if strings.Contains(usage, "|") || strings.Contains(usage, "--") {
		return nil
	}
	names := strings.Fields(strings.NewReplacer("[flags]", "", "[command]", "", "COMMAND", "").Replace(usage))
	var counts []string
	for n := range len(names) + 1 {
		if n == len(names) || strings.HasPrefix(names[n], "[") {
			counts = append(counts, strings.Replace(fmt.Sprint(n, " arguments"), "1 arguments", "1 argument", 1))
		}
	}
	return counts
}

func shownFlags(help string) []string {
	var flags []string
	_, help, _ = strings.Cut(help, "\nFlags:\n")
	for _, line := range flagLine.FindAllStringSubmatch(help, -1) {
		shorthand, name, kind := line[1], line[2], line[3]
		if name == "--help" {
			continue
		}
		if kind == "" {
			kind = "bool"
		}
		flags = append(flags, name+" "+kind)
		if shorthand != "" {
			flags = append(flags, shorthand+" is "+name)
		}
	}
	return flags
}

// hiddenFlags returns the known flags that the help leaves out and the command
// still takes. Of their types it can tell only whether they take a value. With
// --help the command itself is never run.
func hiddenFlags(run runner, path, shown, known []string) []string {
	var flags []string
	for _, flag := range known {
		name, kind, _ := strings.Cut(flag, " ")
		if !strings.HasPrefix(name, "--") || slices.ContainsFunc(shown, func(s string) bool { return strings.HasPrefix(s, name+" ") }) {
			continue
		}
		answer := run(slices.Concat(path, []string{"--help", name})...)
		takesValue := strings.Contains(answer, "flag needs an argument")
		if kind == "bool" && !takesValue && !strings.Contains(answer, "unknown flag") || kind != "bool" && takesValue {
			flags = append(flags, flag)
		}
	}
	return flags
}

func TestCommandsAndFlagsAreKept(t *testing.T) {
	t.Parallel()
	released := snapshotLines(t, "commands.txt", func(t *testing.T, checkout string) []string {
		binary := filepath.Join(t.TempDir(), "tollgate.exe")
		output(t, checkout, exec.Command("go", "build", "-o", binary, "./pkg/cmd/tollgate"))
		return describeCommands(binaryRunner(harness.NewCLI(t).WithBinary(binary)), splitLines(readFile(t, "released", "commands.txt")))
	})
	current := describeCommands(binaryRunner(harness.NewCLI(t)), released)
	report(t, "the released CLI took these, and this one does not", missing(released, current))
}

// sampleCLI is a small CLI, after a change to its one subcommand.
func sampleCLI(change func(show *cobra.Command)) runner {
	return func(args ...string) string {
		show := &cobra.Command{Use: "show NAME [TOOL]", Aliases: []string{"get"}, Short: "Show it", Run: func(*cobra.Command, []string) {}}
		show.Flags().IntP("limit", "n", 0, "how many")
		show.Flags().Bool("all", false, "all of it")
		change(show)
		root := &cobra.Command{Use: "tollgate", SilenceUsage: true, Run: show.Run}
		root.CompletionOptions.DisableDefaultCmd = true
		root.AddCommand(show)
		var out strings.Builder
		root.SetArgs(args)
		root.SetOut(&out)
		root.SetErr(&out)
		_ = root.Execute() // It prints its error.
		return out.String()
	}
}

func TestTheCommandCheckFindsBreaks(t *testing.T) {
	t.Parallel()
	released := describeCommands(sampleCLI(func(*cobra.Command) {}), nil)
	both := func(detail string) []string { return []string{"tollgate show: " + detail, "tollgate get: " + detail} }
	whole := func(command string) []string {
		return []string{command, command + ": 1 argument", command + ": 2 arguments", command + ": --all bool", command + ": --limit int", command + ": -n is --limit"}
	}
	for name, test := range map[string]struct {
		change func(*cobra.Command)
		want   []string
	}{
		"additions":                   {func(c *cobra.Command) { c.Use = "show [NAME] [TOOL] [MORE]"; c.Flags().String("new", "", "new") }, nil},
		"a name kept as an alias":     {func(c *cobra.Command) { c.Use, c.Aliases = "view NAME [TOOL]", []string{"show", "get"} }, nil},
		"a hidden command":            {func(c *cobra.Command) { c.Hidden = true }, nil},
		"a hidden flag":               {func(c *cobra.Command) { c.Flag("all").Hidden = true }, nil},
		"a renamed command":           {func(c *cobra.Command) { c.Use = "view NAME [TOOL]" }, whole("tollgate show")},
		"a lost alias":                {func(c *cobra.Command) { c.Aliases = nil }, whole("tollgate get")},
		"an argument that is needed":  {func(c *cobra.Command) { c.Use = "show NAME TOOL" }, both("1 argument")},
		"a lost argument":             {func(c *cobra.Command) { c.Use = "show NAME" }, both("2 arguments")},
		"a lost flag":                 {func(c *cobra.Command) { c.ResetFlags(); c.Flags().IntP("limit", "n", 0, "how many") }, both("--all bool")},
		"a lost shorthand":            {func(c *cobra.Command) { c.Flag("limit").Shorthand = "" }, both("-n is --limit")},
		"another type":                {func(c *cobra.Command) { c.Flag("limit").Value = c.Flag("all").Value }, both("--limit int")},
		"a hidden flag takes a value": {func(c *cobra.Command) { c.Flag("all").Hidden, c.Flag("all").NoOptDefVal = true, "" }, both("--all bool")},
	} {
		t.Run(name, func(t *testing.T) {
			wantBreaks(t, missing(released, describeCommands(sampleCLI(test.change), released)), test.want)
		})
	}
}
