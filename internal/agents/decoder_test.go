package agents

import (
	"bytes"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func decodeAll(format Format, stream string, chunk, exitCode int) (Result, []string) {
	var events []string
	d := NewDecoder(format, func(e Event) { events = append(events, e.String()) })
	for part := range slices.Chunk([]byte(stream), chunk) {
		_, _ = d.Write(part)
	}
	return d.Result(exitCode), events
}

// Each agent looks, runs ls and says "All done". The last line is the final event.
var transcripts = map[Format]struct {
	lines, failure string
	cost           float64
}{
	Claude: {`{"type":"system","subtype":"init","session_id":"s1"}
{"type":"assistant","message":{"role":"assistant","content":[{"type":"text","text":"Looking"},` +
		`{"type":"tool_use","name":"shell","input":{"command":"ls"}}]}}
{"type":"user","message":{"content":"a string, not a list"}}
{"type":"assistant","message":{"content":[{"type":"text","text":"All done"}]}}
{"total_cost_usd":0.5,"is_error":false,"result":"All done","subtype":"success","type":"result"}`,
		`{"type":"result","subtype":"success","is_error":true,"result":"broke","total_cost_usd":0.5}`, 0.5},
	Codex: {`{"type":"thread.started","thread_id":"s1"}
{"type":"item.completed","item":{"type":"agent_message","text":"Looking"}}
{"type":"item.started","item":{"type":"command_execution","command":"ls"}}
{"type":"item.completed","item":{"type":"command_execution","command":"ls"}}
{"type":"item.completed","item":{"type":"agent_message","text":"All done"}}
{"type":"turn.completed"}`, `{"type":"turn.failed","error":{"message":"broke"}}`, 0},
	Gemini: {`{"type":"init","session_id":"s1"}
{"type":"message","role":"user","content":"the prompt"}
{"type":"message","role":"assistant","content":"Looking","delta":true}
{"type":"tool_use","tool_name":"shell","parameters":{"command":"ls"}}
{"type":"message","role":"assistant","content":"All ","delta":true}
{"type":"message","role":"assistant","content":"done","delta":true}
{"type":"result","status":"success"}`, `{"type":"result","status":"error","error":{"message":"broke"}}`, 0},
	OpenCode: {`{"type":"step_start","sessionID":"s1"}
{"type":"text","part":{"text":"Looking"}}
{"type":"tool_use","part":{"tool":"shell","state":{"input":{"command":"ls"}}}}
{"type":"step_finish","part":{"reason":"tool-calls","cost":0.25}}
{"type":"text","part":{"text":"All done"}}
{"type":"step_finish","part":{"reason":"stop","cost":0.25}}`,
		`{"type":"error","error":{"data":{"message":"broke"}}}`, 0.5},
	Agy: {`{"event":"init","conversation_id":"s1"}
{"event":"step_update","step_update":{"step_type":"agent_response","state":"DONE","text_delta":"Looking"}}
{"event":"step_update","step_update":{"step_type":"tool","state":"DONE","tool_name":"shell",` +
		`"tool_info":{"parameters":{"CommandLine":"ls"}}}}
{"event":"step_update","step_update":{"step_type":"agent_response","state":"ACTIVE","text_delta":"All done"}}
{"event":"result","result":{"status":"SUCCESS","response":"All done"}}`,
		`{"event":"result","result":{"status":"ERROR","error":"broke"}}`, 0},
	Cursor: {`{"type":"system","subtype":"init","session_id":"s1"}
{"type":"assistant","message":{"content":[{"type":"text","text":"Looking"}]}}
{"type":"tool_call","subtype":"started","tool_call":{"shellToolCall":{"args":{"command":"ls"}}}}
{"type":"assistant","message":{"content":[{"type":"text","text":"All done"}]}}
{"type":"result","subtype":"success","is_error":false,"result":"LookingAll done"}`,
		`{"type":"result","is_error":true,"result":"broke"}`, 0},
}

func unfinished(lines string) string { return lines[:strings.LastIndexByte(lines, '\n')+1] }

func TestSuccess(t *testing.T) {
	for format, c := range transcripts {
		want := Result{
			Text: "All done", SessionID: "s1", Acted: true, CostUSD: c.cost, HasCost: c.cost > 0,
			CostIsTotal: format == Claude,
		}
		for _, as := range []Format{format, Plain} {
			if format == Cursor && as == Plain {
				continue // it opens as claude's stream does
			}
			for _, chunk := range []int{1, 7, 1 << 20} {
				got, events := decodeAll(as, "a warning\r\n"+strings.ReplaceAll(c.lines, "\n", "\r\n"), chunk, 0)
				if got != want || !slices.Equal(events, []string{"a warning", "Looking", "shell ls", "All done"}) {
					t.Errorf("%s as %s in chunks of %d: %+v %q", format, as, chunk, got, events)
				}
			}
		}
	}
}

func TestExitZeroProvesNothing(t *testing.T) {
	for format, c := range transcripts {
		for stream, reason := range map[string]string{
			unfinished(c.lines) + c.failure: "broke",
			unfinished(c.lines):             "no final event",
			c.lines[:len(c.lines)-5]:        "no final event",
			"":                              "no final event",
		} {
			if got, _ := decodeAll(format, stream, 64, 0); !got.Failed || !strings.Contains(got.Reason, reason) {
				t.Errorf("%s: want %q, got %+v", format, reason, got)
			}
		}
		if got, _ := decodeAll(format, c.lines, 64, 3); !got.Failed || got.Reason != "exit code 3" {
			t.Errorf("%s: %+v", format, got)
		}
	}
}

func TestAFailedResultFromAPlainCommandKeepsItsCost(t *testing.T) {
	if got, _ := decodeAll(Plain, transcripts[Claude].failure, 9, 0); !got.Failed || got.CostUSD != 0.5 {
		t.Errorf("%+v", got)
	}
}

func TestTheLastResultCounts(t *testing.T) {
	c := transcripts[Claude]
	if got, _ := decodeAll(Claude, c.failure+"\n"+c.lines, 64, 0); got.Failed || got.Text != "All done" {
		t.Errorf("%+v", got)
	}
	if got, _ := decodeAll(Claude, c.lines+"\n"+unfinished(c.lines), 64, 0); !got.Failed {
		t.Errorf("work after the result needs a result of its own: %+v", got)
	}
}

func TestAbsurdSessionsAndCostsAreIgnored(t *testing.T) {
	got, _ := decodeAll(Claude, `{"type":"result","session_id":"--bare","total_cost_usd":-4}`, 64, 0)
	if got.SessionID != "" || got.HasCost {
		t.Errorf("%+v", got)
	}
}

func TestPlainOutput(t *testing.T) {
	const out = "one\n{\"type\":\"error\",\"message\":\"a log line\"}\n{half\n\ntwo"
	got, events := decodeAll(Plain, out+"\n", 5, 0)
	if got != (Result{Text: out}) || len(events) != 4 {
		t.Errorf("%+v %q", got, events)
	}
	got, _ = decodeAll(Plain, strings.Repeat("a line\n", 1e5)+"last\n", 4096, 0)
	if len(got.Text) > maxFinalText || !strings.HasPrefix(got.Text, "a line\n") ||
		!strings.HasSuffix(got.Text, "\nlast") {
		t.Errorf("%d bytes: %.20q", len(got.Text), got.Text)
	}
}

func TestHugeLinesAreBoundedAndPassedOver(t *testing.T) {
	chunk := bytes.Repeat([]byte("x"), 1<<20)
	for _, start := range []string{"", `{"type":"user","x":"`} {
		d := NewDecoder(Plain, func(e Event) {
			if len(e.Text) > maxEventText+len("…") {
				t.Errorf("an event of %d bytes", len(e.Text))
			}
		})
		_, _ = d.Write([]byte(start))
		for range 40 {
			_, _ = d.Write(chunk)
		}
		if n := cap(d.line) + len(d.stdout.String()); n > 2*maxEventLine {
			t.Errorf("holds %d bytes", n)
		}
		_, _ = d.Write([]byte("\"}\n" + transcripts[Claude].lines))
		if got := d.Result(0); got.Failed || got.Text != "All done" {
			t.Errorf("%+v", got)
		}
	}
}

func TestOnlyTheLastLinePromises(t *testing.T) {
	const tag = "<promise>COMPLETE</promise>"
	for message, want := range map[string]bool{
		tag: true, "Done.\r\n  " + tag + " \r\n\n": true, "<promise> COMPLETE </promise>": true,
		"I will say " + tag: false, tag + "\nbut not yet": false, "`" + tag + "`": false,
		"```\n" + tag + "\n```": false,
		"COMPLETE":              false, "<promise>complete</promise>": false, "": false,
	} {
		if Promised(message, "COMPLETE") != want {
			t.Errorf("%q: want %v", message, want)
		}
	}
	if Promised("<promise></promise>", "") {
		t.Error("the empty word was promised")
	}
	got, _ := decodeAll(Plain, `{"type":"result","result":"Done.\n\u003cpromise>COMPLETE</promise>\n"}`, 3, 0)
	if !Promised(got.Text, "COMPLETE") {
		t.Errorf("not read after decoding: %q", got.Text)
	}
	if got, _ := decodeAll(Plain, "not"+strings.Repeat(" ", 2*maxFinalText)+tag, 999, 0); Promised(got.Text,
		"COMPLETE") {
		t.Error("cutting a line made a promise of it")
	}
}

func TestRecordings(t *testing.T) {
	shared := os.Getenv("RALPH_BOX_SHARED")
	if shared == "" {
		t.Skip("RALPH_BOX_SHARED is not set")
	}
	paths, _ := filepath.Glob(filepath.Join(shared, "agent-samples", "*", "*.jsonl"))
	if len(paths) == 0 {
		t.Fatal("no recordings")
	}
	reasons := map[string]string{
		"failed-402": "budget exhausted", "failed-429-quota": "Quota exceeded", "failed-529-retries": "529",
		"failed-usage-limit": "5-hour limit", "failed-cut-stream-exit0": "without a finish reason",
	}
	costs := map[Format]float64{Claude: 0.001412, OpenCode: 0.001068}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		format, name := Format(filepath.Base(filepath.Dir(path))), strings.TrimSuffix(filepath.Base(path), ".jsonl")
		got, events := decodeAll(format, string(data), 100, 0)
		if plain, _ := decodeAll(Plain, string(data), 100, 0); plain != got {
			t.Errorf("%s: %+v, but %+v from a plain command", path, got, plain)
		}
		if got.SessionID == "" || got.Failed != (name != "success") || !strings.Contains(got.Reason, reasons[name]) {
			t.Errorf("%s: %+v", path, got)
		}
		if name == "success" && (got.Text != "MOCK_DONE" || math.Abs(got.CostUSD-costs[format]) > 1e-9 ||
			len(events) != 2 || !strings.Contains(events[0], "echo hello > out.txt")) {
			t.Errorf("%s: %+v %q", path, got, events)
		}
	}
}

func checkDecoder(t *testing.T, stream string, chunk uint8) {
	for _, format := range []Format{Plain, Claude, Codex, Gemini, OpenCode, Agy, Cursor} {
		whole, _ := decodeAll(format, stream, len(stream)+1, 0)
		parts, _ := decodeAll(format, stream, int(chunk)+1, 0)
		if whole != parts || whole.Failed != (whole.Reason != "") || len(whole.Text) > maxFinalText ||
			!(whole.CostUSD >= 0) || strings.HasPrefix(whole.SessionID, "-") {
			t.Fatalf("%s, %q: %+v whole, %+v in parts", format, stream, whole, parts)
		}
	}
}

func TestShuffledAndCutStreams(t *testing.T) {
	var lines []string
	for _, c := range transcripts {
		lines = append(lines, strings.Split(c.lines+"\n"+c.failure+"\ntext\n", "\n")...)
	}
	slices.Sort(lines)
	rng := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		rng.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
		stream := strings.Join(lines[:8], "\n")
		checkDecoder(t, stream[:rng.IntN(len(stream)+1)], uint8(rng.IntN(99)))
	}
}

func FuzzDecoder(f *testing.F) {
	for _, c := range transcripts {
		f.Add(c.lines+"\ntext\n"+c.failure, uint8(3))
	}
	f.Fuzz(checkDecoder)
}

func BenchmarkDecoder(b *testing.B) {
	for name, unit := range map[string]string{
		"text": "the quick brown fox jumps over the lazy dog\n", "yes": "y\n", "endless": "x",
		"events": transcripts[Claude].lines + "\n",
	} {
		b.Run(name, func(b *testing.B) {
			data, d := bytes.Repeat([]byte(unit), 32<<10/len(unit)), NewDecoder(Plain, func(Event) {})
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				_, _ = d.Write(data)
			}
		})
	}
}
