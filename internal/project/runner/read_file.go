package runner

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Runners copy tests' output into XML, with characters that XML forbids.
var notXML = regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f]|&#(0*(1[124-9]|2\d|3[01]|[0-8])|x0*1?[[:xdigit:]]);`)

// readFile reads one of the project's own files of results.
func readFile(found *collector, name string, data []byte) {
	data, _, _ = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data) // it replaces what is not valid
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("<")) {
		if err := readJUnit(found, data); err != nil {
			found.addBroken(JUnit, name, "This file cannot be read to its end: "+err.Error())
		}
		return
	}
	tap := &tapParser{found: found, suite: clip(name, maxName)}
	for line := range bytes.Lines(data) {
		tap.line(strings.TrimRight(clip(string(line), maxLine), "\r\n"))
	}
	tap.close()
}

func readJUnit(found *collector, data []byte) error {
	// The decoder would gather a tag's attributes without limit.
	if bytes.Count(data, []byte("=")) > 10*maxTests {
		found.cut = true
		return nil
	}
	decoder := xml.NewDecoder(bytes.NewReader(notXML.ReplaceAll(data, []byte(" "))))
	decoder.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil }
	var (
		suites  = []string{""} // the nearest suite's name, for each open element
		current result
		why     excerpt
	)
	for len(suites) <= maxDepth {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.StartElement:
			suite := suites[len(suites)-1]
			switch token.Name.Local {
			case "testsuites", "testsuite":
				found.runners[JUnit] = true
				suite = attribute(token, "name")
			case "testcase":
				test := Test{JUnit, cmp.Or(attribute(token, "classname"), suite), attribute(token, "name")}
				current = result{test: test, outcome: Passed}
				why = excerpt{}
			case "failure", "error":
				current.outcome = Failed
				why.add(attribute(token, "message"))
			case "skipped":
				if current.outcome != Failed {
					current.outcome = Skipped
				}
			}
			suites = append(suites, suite)
		case xml.CharData:
			if current.outcome == Failed {
				why.add(shorten(string(bytes.TrimSpace(token)), maxName))
			}
		case xml.EndElement:
			suites = suites[:len(suites)-1]
			if token.Name.Local == "testcase" && current.outcome != Absent {
				found.add(current.test, current.outcome, why.String())
				current = result{}
			}
		}
	}
	found.cut = true
	return nil
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}
