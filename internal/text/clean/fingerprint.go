package clean

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// noise is what changes between two runs of the same failing command.
var noise = []rule{
	newRule(`(?i)\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b`, "<id>"),
	newRule(`(^|[\s"'\x60(\[=,]|file://)(?:~|\.\.?)?/[^\s"'\x60:,()\[\]]+`, "$1<path>"),
	newRule(`\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +)?(?:\d\d? )?`+
		`(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) +\d+(?:, \d{4})?\b`, "<date>"),
	newRule(`\b\d{4}[-/]\d\d[-/]\d\d(?:T|\b)`, "<date> "),
	newRule(`\b\d\d?:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d)?(?: ?[AP]M)?`, "<time>"),
	newRule(`\b1\d{9}(?:\d{3}){0,3}(?:\.\d+)?\b`, "<time>"),
	newRule(`\b(?:\d+(?:\.\d+)? ?(?:(?:milli)?seconds?|secs?|minutes?|mins?|ns|[µμu]s|ms|s|m|h) ?)+\b|`+
		`\(cached\)|duration_ms:? [\d.]+`, "<duration>"),
	newRule(`\b0x[0-9a-fA-F]{5,}\b\??|\+0x[0-9a-f]+`, "<address>"),
	newRule(`(?:\b\d{1,3}(?:\.\d{1,3}){3}|\blocalhost|\[[0-9a-f]*:[0-9a-f:]+\])(?::\d+)?`, "<address>"),
	newRule(`(?i)\b(goroutine|pid|process|port|seed|node)[ :=]+\d+`, "$1 <id>"),
	newRule(`' \(\d+\) panicked`, "' panicked"),
	newRule(`\b(?:tmp[._-]?\w{6,}|go-build\d+|pytest-\d+)|\.tmp\w{6}\b`, "<temp>"),
	newRule(`\b[0-9a-f]{12}\b|-[0-9a-f]{16}\b`, "<id>"), // a container's host name; a Rust test binary
}

// Fingerprint returns a short digest that is the same for two outputs that
// differ only in times, durations, absolute paths, addresses, temporary names,
// colours and spacing. File names relative to the project, and other numbers,
// count: they say which error it is. It reads about 1 MB a second, so give it
// the end of a long log.
func Fingerprint(output string) string {
	s := (*Cleaner)(nil).Text(output)
	for _, r := range noise {
		s = r.match.ReplaceAllString(s, r.with)
	}
	sum := sha256.Sum256([]byte(strings.Join(strings.Fields(s), "")))
	return hex.EncodeToString(sum[:8])
}
