package prices

import (
	"regexp"
	"strings"
)

var (
	snapshot = regexp.MustCompile(`-(\d{8}|\d{4}-\d\d-\d\d)$`)

	// How OpenRouter, Bedrock and Vertex spell a maker's model.
	resold     = regexp.MustCompile(`^(?:(?:anthropic|openai|google|models)/|(?:([a-z-]+)\.)?(?:anthropic|openai)\.)`)
	cloudIssue = regexp.MustCompile(`(-v\d+(:\d+)?|@\d{8}|@default)$`)
)

// Family is a model's name without the date of its snapshot.
func Family(model string) string { return snapshot.ReplaceAllString(model, "") }

// Canonical is the table's spelling of a model, whoever sells it.
func Canonical(model string) string {
	name := Family(MakersName(model))
	if strings.HasPrefix(name, "claude-") {
		return strings.ReplaceAll(name, ".", "-")
	}
	return name
}

// MakersName is a model's name without what a seller adds to it.
func MakersName(model string) string {
	return cloudIssue.ReplaceAllString(resold.ReplaceAllString(WithoutARN(model), ""), "")
}

// WithoutARN is the id at the end of an Amazon resource name, or any other name as it is.
func WithoutARN(model string) string {
	if !strings.HasPrefix(model, "arn:") {
		return model
	}
	return model[strings.LastIndexByte(model, '/')+1:]
}

// inOneRegion reports whether model is one of Bedrock's profiles for a part of the world.
func inOneRegion(model string) bool {
	m := resold.FindStringSubmatch(WithoutARN(model))
	return m != nil && m[1] != "" && m[1] != "global"
}
