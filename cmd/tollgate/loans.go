package main

import (
	"fmt"
	"os"

	"github.com/tollgate-mcp/tollgate/host/adopt"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/internal/terminal"
)

// beforeLoans is the environment for a program that must not get the servers' secrets, such as a browser.
var beforeLoans = os.Environ()

// configAsServed is for a command that starts the servers: it sets the variables that their clients would.
func (inv *invocation) configAsServed() (*config.Config, error) {
	cfg, err := inv.config()
	if err != nil {
		return nil, err
	}
	loans := adopt.Loans(cfg)
	if loans == nil {
		return cfg, nil
	}
	for _, loan := range loans {
		if err := os.Setenv(loan.Name, loan.Value); err != nil {
			return nil, fmt.Errorf("%s gives %s a value that no variable can have: set it in this shell", loan.File, loan.Name)
		}
		source := "taken from " + loan.File
		if loan.Name == adopt.WorkspaceVariable {
			source = "your home folder here: set it to try a project"
		}
		fmt.Fprintln(os.Stderr, terminal.Escape(fmt.Sprintf("tollgate: %s is %s", loan.Name, source)))
	}
	return config.Load(cfg.Path)
}
