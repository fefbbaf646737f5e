package images

import (
	"context"
	"errors"
	"regexp"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/hostnet"
)

const mirrorSettings = hostnet.DebianMirrorVariable + ", CONDA_CHANNEL_ALIAS or npm_config_registry"

// causes are the reasons for which a step of Dockerfile.agent fails, by what apt, micromamba and
// npm print. The first that matches counts: without its lists, apt also calls every package unknown.
var causes = []struct {
	sign      *regexp.Regexp
	text, fix string // text may use the sign's groups
}{
	{
		regexp.MustCompile(`ralph-box: (found no release .*|.* does not run on (?:node|java) .*)`), "$1",
		"Name another version in the project's files and commit it, or name an image that has this one with --image.",
	},
	{
		regexp.MustCompile(`ralph-box: (the base image lacks .*)`), "$1",
		"Add them to that image, or name another.",
	},
	{
		regexp.MustCompile(
			`(?i)certificate verif|SSL peer certificate|SELF_SIGNED_CERT|UNABLE_TO_(GET_ISSUER|VERIFY)|CERT_`),
		"a download's certificate is not trusted",
		"Name your network's CA certificate, as a PEM file, in SSL_CERT_FILE.",
	},
	{
		regexp.MustCompile(`(?i)\b(E40[137]|40[137] +(Unauthorized|Forbidden|Proxy)|` +
			`(status|response|finalized,? status):? 40[137])\b`),
		"the proxy or a mirror refused a download",
		"Check the user name and password in HTTPS_PROXY and HTTP_PROXY, and in the mirror's URL. " +
			"An npm mirror's token goes under registry_tokens in your config.toml. " +
			"A devcontainer's build is given no password.",
	},
	{
		regexp.MustCompile(`(?i)(could not|couldn't|unable to|failed to) (resolve|connect)|failure resolving|` +
			`Download error|Connection (failed|timed out)|ENOTFOUND|EAI_AGAIN|ECONN|ETIMEDOUT|ENETUNREACH`),
		"the build cannot reach the network",
		"Name a proxy that containers can reach in HTTPS_PROXY and HTTP_PROXY, " +
			"or under proxies in ~/.docker/config.json. " +
			"Or name mirrors in " + mirrorSettings + ".",
	},
	{
		regexp.MustCompile(`No matching version found for (\S+?)\.?\n`), "the npm registry has no $1",
		"Correct packageManager in package.json and commit it, or name an image with --image.",
	},
	{
		regexp.MustCompile(`repository '\S+ \w+ (In)?Release' (does not have|is not signed)|Subdir .* not loaded|E404`),
		"a mirror does not have what was asked of it",
		"Check the URL in " + mirrorSettings + ".",
	},
	{
		regexp.MustCompile(`(?:Unable to locate package|Package) '?([\w+.-]+)(?:\n|' has no installation candidate)`),
		"there is no system package named $1",
		"Correct it in `packages`, which takes the base's own names: Debian 12's for the default image.",
	},
}

// outcome turns the end of a build into its error, with the last of its output.
func (b *Builder) outcome(ctx context.Context, j job, log *buildLog, err error) error {
	if err == nil {
		err = b.confirm(ctx, j.tag)
	}
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return stopped(ctx, "building "+j.title)
	}
	fix := j.fix
	if j.kind == kindAgent || j.kind == kindBase { // the output of a repository's own build is not trusted
		output := log.last.tail.String()
		for _, cause := range causes {
			if match := cause.sign.FindStringSubmatchIndex(output); match != nil {
				text := cause.sign.ExpandString(nil, cause.text, output, match)
				err = errors.New(cleaner.Line(string(text), 200))
				fix = cause.fix
				break
			}
		}
	}
	return hint.Errorf(fix, "building %s failed: %w%s", j.title, err, log.ending())
}

// interruption is a context's error in plain words.
type interruption struct {
	doing string
	cause error
}

func stopped(ctx context.Context, doing string) error { return interruption{doing, ctx.Err()} }

func (i interruption) Unwrap() error { return i.cause }

func (i interruption) Error() string {
	if errors.Is(i.cause, context.DeadlineExceeded) {
		return "ran out of time while " + i.doing
	}
	return "interrupted while " + i.doing
}
