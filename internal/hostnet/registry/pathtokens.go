package registry

import (
	"regexp"
	"strings"
)

var (
	// A plain folder is a few words, such as npm-virtual, +simple, v4, MyFeed or a project's number.
	plainWord   = `(?:[a-z]{1,15}\d{0,2}|\d{1,10}|[A-Z]{2,5}|(?:[A-Z][a-z]{1,12}){1,4})`
	plainFolder = regexp.MustCompile(`^[_+@~]?` + plainWord + `(?:(?:[-_.@]|%20|%40|%2[Ff])` + plainWord + `)*$`)
	// These announce a token in the next folder.
	beforeToken = regexp.MustCompile(`(?i)^(t|tokens?|auth|priv|keys?|secret)$`)
	likeToken   = regexp.MustCompile(`(?i)token|secret|[a-z0-9]{16}`)
)

const shortestToken = 8

// PathTokens lists the folders of an escaped URL path that may be a token.
func PathTokens(path string) (tokens []string) {
	before := ""
	for folder := range strings.SplitSeq(path, "/") {
		odd := !plainFolder.MatchString(folder) || likeToken.MatchString(folder) || beforeToken.MatchString(before)
		if odd && len(folder) >= shortestToken {
			tokens = append(tokens, folder)
		}
		before = folder
	}
	return tokens
}
