package filter

import (
	"strings"
	"testing"
)

// BenchmarkCheck reads a conversation of 100 KB, in long turns and in short ones.
func BenchmarkCheck(b *testing.B) {
	for name, lines := range map[string]int{"long": 50, "short": 2} {
		turn := `{"role":"assistant","content":[{"type":"tool_use","id":"t","name":"Bash",` +
			`"input":{"command":"cat main.go"}}]},` +
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"t","content":"` +
			strings.Repeat(`\tif err := run(\"x\"); err != nil {\n`, lines) + `"}]},`
		body := example{Messages, `"messages":[` + strings.Repeat(turn, (100<<10)/len(turn)) + `{}]`}.body()
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, refusal := Check(body, Options{API: Messages}); refusal != nil {
					b.Fatal(refusal)
				}
			}
		})
	}
}
