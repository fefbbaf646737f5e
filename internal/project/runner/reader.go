package runner

import (
	"bytes"
	"io"
	"path"
	"regexp"
	"strings"
	"sync"
)

// marker starts a line of the wrapper's own. It may follow output that did not end its line.
const marker = "\x1eralph-box:"

var colour = regexp.MustCompile(`\x1b(\[[0-9;?]*[A-Za-z]|\(B)`)

// A Reader takes the output of a command that Argv made, and reads its results.
type Reader struct {
	mu             sync.Mutex
	found          *collector
	stdout, stderr *stream
	closed         *Results

	golang  *goParser
	pytest  *pytestParser
	cargo   *cargoParser
	tap     *tapParser
	spec    *specParser
	records *recordParser

	dump     string // the kind of file that the wrapper is printing, if any
	dumpName string
	file     bytes.Buffer
}

// NewReader returns a Reader that passes on to out and errOut, as it comes, what people should see.
func NewReader(out, errOut io.Writer) *Reader {
	found := newCollector()
	r := &Reader{
		found: found, golang: newGoParser(found), pytest: &pytestParser{found: found},
		cargo: &cargoParser{found: found}, tap: &tapParser{found: found}, spec: &specParser{found: found},
		records: newRecordParser(found),
	}
	r.stdout = &stream{reader: r, out: out}
	r.stderr = &stream{reader: r, out: errOut}
	return r
}

// Stdout takes the command's standard output.
func (r *Reader) Stdout() io.Writer { return r.stdout }

// Stderr takes the command's standard error. It may be written to at the same time as Stdout.
func (r *Reader) Stderr() io.Writer { return r.stderr }

// Close returns the results. What is written later is dropped.
func (r *Reader) Close() Results {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed != nil {
		return *r.closed
	}
	for _, s := range []*stream{r.stderr, r.stdout} {
		s.endLine()
		_ = s.flush() // the results stand even if nobody can be shown the last line
	}
	if r.dump != "" {
		r.found.cut = true
	}
	r.golang.close()
	r.pytest.close(r.records.files)
	r.cargo.close()
	r.tap.close()
	results := r.found.results()
	r.closed = &results
	return results
}

// parse gives a line to each parser, and reports whether it is noise that the wrapper caused.
func (r *Reader) parse(s *stream, line string) (noise bool) {
	line = strings.TrimRight(line, "\r\n")
	if strings.Contains(line, "\x1b") {
		line = colour.ReplaceAllString(line, "")
	}
	if s == r.stderr {
		r.golang.diagnostic(line)
		r.cargo.diagnostic(line)
		r.pytest.diagnostic(line)
		return false
	}
	r.pytest.line(line)
	r.cargo.line(line)
	r.tap.line(line)
	r.spec.line(line)
	return r.golang.line(line) && !r.found.verbose
}

// obey acts on a line of the wrapper.
func (r *Reader) obey(line string) {
	word, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
	switch word {
	case "root":
		r.found.root = rest
	case "verbose":
		r.found.verbose = true
	case "module":
		module, file, _ := strings.Cut(rest, " ")
		module = strings.Trim(module, "\"\r")
		if r.found.modules[module] == "" && r.found.hold(line) {
			r.found.modules[module] = path.Dir(file)
		}
	case "cargo":
		r.cargo.start()
	case "records", "file":
		r.dump = word
		r.dumpName = rest
		r.file.Reset()
	case "end":
		if r.dump == "file" {
			readFile(r.found, r.dumpName, r.file.Bytes())
		}
		r.records.endFile()
		r.dump = ""
	}
}

// keep takes part of a file that the wrapper prints.
func (r *Reader) keep(part []byte) {
	switch {
	case r.dump == "records":
		r.records.line(part)
	case r.file.Len()+len(part) > maxFile:
		r.found.cut = true
	default:
		r.file.Write(part)
	}
}

// A stream cuts one of the command's outputs into lines.
type stream struct {
	reader  *Reader
	out     io.Writer
	line    []byte
	shown   int  // bytes of line that were passed on already
	overran bool // line is the rest of one that was too long
	visible []byte
}

func (s *stream) Write(p []byte) (int, error) {
	s.reader.mu.Lock()
	defer s.reader.mu.Unlock()
	if s.reader.closed != nil {
		return len(p), nil
	}
	for rest := p; len(rest) > 0; {
		n := min(len(rest), maxLine-len(s.line))
		if end := bytes.IndexAny(rest[:n], "\n"+marker[:1]); end >= 0 {
			n = end + 1
		}
		s.take(rest[:n])
		rest = rest[n:]
	}
	if !s.dumping() && !mayBeHidden(s.line) {
		s.show()
	}
	return len(p), s.flush()
}

// take adds bytes of which only the last can end a line or start a marker.
func (s *stream) take(part []byte) {
	last := len(part) - 1
	if part[last] == marker[0] {
		s.line = append(s.line, part[:last]...)
		s.endLine()
		s.overran = false
		s.line = append(s.line, part[last])
		return
	}
	s.line = append(s.line, part...)
	if part[last] == '\n' || len(s.line) >= maxLine {
		s.endLine()
		s.overran = part[last] != '\n'
	}
}

func (s *stream) dumping() bool { return s == s.reader.stdout && s.reader.dump != "" }

func (s *stream) endLine() {
	switch {
	case len(s.line) == 0:
	case s == s.reader.stdout && bytes.HasPrefix(s.line, []byte(marker)):
		s.reader.obey(string(s.line[len(marker):]))
	case s.dumping():
		s.reader.keep(s.line)
	case s.overran:
		s.show()
	default:
		noise := s.reader.parse(s, string(s.line))
		if !noise || !mayBeHidden(s.line) {
			s.show()
		}
	}
	s.line = s.line[:0]
	s.shown = 0
}

func (s *stream) show() {
	s.visible = append(s.visible, s.line[s.shown:]...)
	s.shown = len(s.line)
}

func (s *stream) flush() error {
	if len(s.visible) == 0 {
		return nil
	}
	_, err := s.out.Write(s.visible)
	s.visible = s.visible[:0]
	return err
}

// mayBeHidden reports whether a line that starts like this has to wait for its end before it is shown.
func mayBeHidden(start []byte) bool {
	start = bytes.TrimLeft(start, " ")
	for _, hidden := range []string{marker, "=== ", "--- PASS: ", "--- SKIP: ", "PASS\n"} {
		n := min(len(start), len(hidden))
		if string(start[:n]) == hidden[:n] {
			return true
		}
	}
	return false
}
