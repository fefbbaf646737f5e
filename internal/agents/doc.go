// Package agents chooses a run's coding agents, knows how to start each in a box, and reads what they print.
//
// Start with [Choose]. It returns the run's [Set]: the main agent, and those that steps and reviews name. The
// Set also finds the gateway's routes and the registry tokens that they need, for which it may read a file or
// run a command of the user's configuration.
//
// An agent is described by a [policy.AgentSpec], a table of data. [Agent.Survey] decides which of the project's
// and the user's settings its boxes get. [Agent.Launch] gives the argument list, variables and files of one pass,
// and splices no value into a shell line. A [Decoder] reads the output.
//
// Whatever a Decoder reports was said by a box: clean it before showing it, and treat none of it as proof.
package agents
