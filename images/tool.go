package images

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// engineVariables are what the docker command needs to reach the engine.
var engineVariables = []string{"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_TLS", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"}

var toolFixes = map[string]string{
	"docker": "Install Docker's command line with its buildx plugin, " +
		"or build the image yourself and name it with --image.",
	"devcontainer": "Install it with `npm install -g @devcontainers/cli`, " +
		"or build the image yourself and name it with --image.",
}

// hostVariables returns the named variables of Options.Environ, as NAME=value.
func (b *Builder) hostVariables(names ...string) []string {
	env := []string{}
	for _, name := range names {
		if value := b.getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// searchPath is PATH without its relative entries, which would lead into a repository's files.
func (b *Builder) searchPath() []string {
	return slices.DeleteFunc(filepath.SplitList(b.getenv("PATH")), func(dir string) bool {
		return !filepath.IsAbs(dir)
	})
}

func lookPath(name string, dirs []string) string {
	for _, dir := range dirs {
		if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return program
		}
	}
	return ""
}

// needTool returns the path of docker or devcontainer; why says what it is needed for.
func (b *Builder) needTool(name, why string) (string, error) {
	program := lookPath(name, b.searchPath())
	if program == "" {
		return "", hint.Errorf(toolFixes[name], "%s needs the %s command, which is not on PATH", why, name)
	}
	return program, nil
}

// toolEnv is the environment of docker and devcontainer. Their home is an empty folder under
// scratch, so that a stranger's build gets no registry login and no proxy password; of the user's
// Docker settings they see only the plugins, the contexts and a proxy that needs no password.
func (b *Builder) toolEnv(scratch string) ([]string, error) {
	home := filepath.Join(scratch, "home")
	config := filepath.Join(home, ".docker")
	if err := os.MkdirAll(config, 0o700); err != nil {
		return nil, err
	}
	own := b.getenv("DOCKER_CONFIG")
	if own == "" {
		own = filepath.Join("/", b.getenv("HOME"), ".docker")
	}
	own, err := filepath.Abs(own)
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"cli-plugins", "contexts"} {
		if _, err := os.Stat(filepath.Join(own, name)); err != nil {
			continue
		}
		if err := os.Symlink(filepath.Join(own, name), filepath.Join(config, name)); err != nil {
			return nil, err
		}
	}
	if err := b.writeDockerConfig(filepath.Join(config, "config.json")); err != nil {
		return nil, err
	}
	env := append(b.hostVariables(engineVariables...),
		"PATH="+strings.Join(b.searchPath(), ":"), "HOME="+home, "DOCKER_CONFIG="+config, "TMPDIR="+scratch)
	mayUseSSH := strings.HasPrefix(b.getenv("DOCKER_HOST"), "ssh:") || b.getenv("DOCKER_CONTEXT") != ""
	if mayUseSSH {
		env = append(env, b.hostVariables("SSH_AUTH_SOCK")...)
	}
	return env, nil
}

// writeDockerConfig writes a config.json by which docker finds its plugins and gives its builds
// the proxy, if there is either to tell of.
func (b *Builder) writeDockerConfig(file string) error {
	network, err := b.strangersNetwork()
	variables := network.proxyVariables()
	plugins := b.host().DockerPluginFolders()
	if len(variables)+len(plugins) == 0 || err != nil {
		return err
	}
	var config struct {
		Plugins []string `json:"cliPluginsExtraDirs,omitempty"`
		Proxies struct {
			Default struct {
				HTTP   string `json:"httpProxy,omitempty"`
				HTTPS  string `json:"httpsProxy,omitempty"`
				Except string `json:"noProxy"`
			} `json:"default"`
		} `json:"proxies,omitzero"`
	}
	config.Plugins = plugins
	proxy := &config.Proxies.Default
	proxy.HTTP = variables["HTTP_PROXY"]
	proxy.HTTPS = variables["HTTPS_PROXY"]
	proxy.Except = variables["NO_PROXY"]
	data, err := json.Marshal(config)
	if err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o600)
}

// command prepares a host program. On cancellation it and its children are asked to stop, so that
// they can undo their mounts and temporary files.
func command(ctx context.Context, env []string, log io.Writer, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = env
	cmd.Stdout = log
	cmd.Stderr = log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	return cmd
}
