package opencode

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
)

// This file has the errors for a model that is not chosen, or that OpenCode cannot call.

// noModel lists the user's own models, the newest of each provider first.
func (p *Program) noModel(ctx context.Context, config config) error {
	const mostOfAProvider = 5
	all, err := config.provider(anyProvider, "")
	if err != nil {
		return err
	}
	models, err := p.listModels(ctx, all.vars, atOnce)
	if err != nil {
		p.learnKeys(all.definitions)
		return p.Masker.Error(fmt.Errorf("no model is chosen, and yours cannot be listed: %w", err))
	}
	models = slices.DeleteFunc(models, func(entry gjson.Result) bool { return !entry.Get("capabilities.tools").Bool() })
	if len(models) == 0 {
		return fmt.Errorf("no model is chosen; OpenCode is logged in to no provider yet, so add one and %s", p.howToChoose())
	}
	slices.SortStableFunc(models, func(a, b gjson.Result) int {
		return cmp.Or(cmp.Compare(a.Get("providerID").Str, b.Get("providerID").Str), cmp.Compare(b.Get("time.released").Int(), a.Get("time.released").Int()))
	})
	var names []string
	shown := map[string]int{}
	for _, entry := range models {
		provider := entry.Get("providerID").Str
		if shown[provider]++; shown[provider] <= mostOfAProvider {
			names = append(names, provider+"/"+entry.Get("id").Str)
		}
	}
	return fmt.Errorf("no model is chosen; %s. You have %d, such as:\n  %s\nTo make one the default, put this into %s:\n  [run]\n  model = %q",
		p.howToChoose(), len(models), strings.Join(names, "\n  "), filepath.Join(p.env.ConfigHome(), "seconder", "config.toml"), names[0])
}

func (p *Program) howToChoose() string {
	command := p.Path
	if command == p.env.LookPath("opencode") {
		command = "opencode"
	}
	return fmt.Sprintf("pass --model PROVIDER/MODEL, one that `%s models` lists (its `auth login` adds a provider)", command)
}

func (p *Program) unknown(chosen provider, models listing) error {
	provider, id := chosen.id, chosen.model
	switch file := projectFile(p.Dir, provider); {
	case file != "":
		return fmt.Errorf("provider %q is set up in %s, which a run does not read, since a repository could send your code and keys anywhere with it; "+
			"if you trust it, copy the provider into %s", provider, file, filepath.Join(userFolder(p.env), "opencode.json"))
	case len(models.of(provider)) > 0:
		return fmt.Errorf("provider %q has no model %q%s; %s", provider, id, withoutPlugins(chosen.plugins), p.howToChoose())
	case len(chosen.plugins) > 0:
		return fmt.Errorf("provider %q is unknown, not logged in, or needs a plugin%s; %s", provider, withoutPlugins(chosen.plugins), p.howToChoose())
	}
	return fmt.Errorf("provider %q is unknown to OpenCode, switched off or not logged in; %s", provider, p.howToChoose())
}

// projectFile returns the config file in or above dir in which plain OpenCode would find the provider, or "".
func projectFile(dir, provider string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		for _, name := range []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"} {
			file := filepath.Join(dir, name)
			if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > maxString {
				continue
			}
			text, _ := os.ReadFile(file) // One that cannot be read explains nothing.
			if gjson.GetBytes(pretty.Spec(text), "[provider,providers].#."+gjson.Escape(provider)+"|0").Exists() {
				return file
			}
		}
	}
	return ""
}

func withoutPlugins(plugins []string) string {
	if len(plugins) == 0 {
		return ""
	}
	return " (a run loads no plugin, so not " + strings.Join(plugins, ", ") + ")"
}
