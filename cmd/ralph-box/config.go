package main

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/policy"
)

const (
	machinePolicy = "/etc/ralph-box/policy.toml"
	projectConfig = ".ralph/box.toml"
	maxConfig     = 1 << 20
)

// loadConfig reads the machine's, the user's and the project's files, and applies the flags and the variables.
// saved, if not nil, is an earlier run's configuration, and takes the place of the project's file.
// Outside a repository there is no project file, and pre-flight says so.
func (h *host) loadConfig(ctx context.Context, flags typedFlags, saved *policy.Config) (policy.Config, error) {
	src := policy.Sources{Flags: flags, Getenv: h.env.Get, Saved: saved, Project: policy.File{Name: projectConfig}}
	var err error
	src.Machine, err = readConfig(h.machinePolicy)
	if err != nil {
		return policy.Config{}, refused(err)
	}
	src.User, err = readConfig(h.userConfig())
	if err != nil {
		return policy.Config{}, refused(err)
	}
	if checkout, openErr := h.checkout(ctx); openErr == nil && saved == nil {
		src.Project.Data, err = checkout.ReadFile(projectConfig, maxConfig)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			const fix = "make it a plain file inside the repository"
			return policy.Config{}, refused(hint.Errorf(fix, "reading %s: %w", projectConfig, err))
		}
	}
	cfg, err := policy.Load(src)
	if err != nil {
		return cfg, refused(err)
	}
	return cfg, nil
}

func (h *host) userConfig() string {
	if dir := h.env.Get("XDG_CONFIG_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "ralph-box", "config.toml")
	}
	if home := h.env.Get("HOME"); filepath.IsAbs(home) {
		return filepath.Join(home, ".config", "ralph-box", "config.toml")
	}
	return ""
}

// readConfig treats a missing file as empty, and one that cannot be read as an error.
func readConfig(name string) (policy.File, error) {
	file := policy.File{Name: name}
	f, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return file, nil
	}
	if err == nil {
		defer f.Close()
		file.Data, err = io.ReadAll(io.LimitReader(f, maxConfig+1))
		if err == nil && len(file.Data) > maxConfig {
			err = errors.New(name + " is larger than 1 MiB")
		}
	}
	if err != nil {
		return file, hint.Errorf("make it a small, readable file", "reading the configuration: %w", err)
	}
	return file, nil
}
