package scripted

import (
	"encoding/json"
	"fmt"
	"slices"
)

// calls returns all the calls that r makes in answer to req.
func (r Reply) calls(req Request) []Call {
	if r.Shell == "" {
		return r.Calls
	}
	return append([]Call{shellCall(req, r.Shell)}, r.Calls...)
}

// usualShell names the shell tool to call when a request offers none that is known.
var usualShell = map[API]string{Messages: "Bash", Responses: "exec_command", Chat: "bash", Gemini: "run_shell_command"}

// shellCall runs command with the shell tool that req offers.
func shellCall(req Request, command string) Call {
	name := usualShell[req.API]
	for _, known := range []string{"exec", "run_shell_command", "bash", "Bash", "exec_command"} {
		if slices.Contains(req.Tools, known) {
			name = known
		}
	}
	switch name {
	case "exec":
		return Call{name, "text(await tools.exec_command(" + encode(object{"cmd": command}) + "))"}
	case "exec_command":
		return Call{name, encode(object{"cmd": command})}
	}
	return Call{name, encode(object{"command": command, "description": "Run a command"})}
}

// custom reports whether the input is raw text.
func (c Call) custom() bool { return c.Input != "" && !json.Valid([]byte(c.Input)) }

// arguments is the input as a JSON object. Raw text becomes its one field, input.
func (c Call) arguments() json.RawMessage {
	switch {
	case c.Input == "":
		return json.RawMessage("{}")
	case c.custom():
		return json.RawMessage(encode(object{"input": c.Input}))
	}
	return json.RawMessage(c.Input)
}

// callID names the reply's ith call.
func (a answer) callID(prefix string, i int) string {
	if i == 0 {
		return a.id(prefix)
	}
	return fmt.Sprintf("%s_%d", a.id(prefix), i)
}
