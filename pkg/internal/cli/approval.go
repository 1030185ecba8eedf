package cli

import "github.com/spf13/cobra"

func (a *app) addApprovalCommands(*cobra.Command) {}
