package cli

import "github.com/spf13/cobra"

func (a *app) addBillingCommands(*cobra.Command) {}
