// Package ascii makes text that a box or a server chose safe to record and to show.
package ascii

import "strings"

// Printable cuts text at limit bytes, and puts "?" for each character that is not printable ASCII.
func Printable(text string, limit int) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, text[:min(len(text), limit)])
}
