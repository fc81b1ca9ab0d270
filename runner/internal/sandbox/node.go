package sandbox

import (
	"cmp"
	_ "embed"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

//go:embed node.js
var nodePreload string

func (p *planner) addNodePreload() {
	if p.Level == Reduced {
		p.writeInHome(".node-preload.cjs", nodePreload)
		p.locations = append(p.locations, "NODE_OPTIONS=--require "+strconv.Quote(filepath.Join(p.Home, ".node-preload.cjs")))
	}
}

// addPnpmStore names a store, since pnpm refuses a node_modules that was filled from another,
// and would otherwise go by a setting that names a hidden folder, or put one in the checkout.
func (p *planner) addPnpmStore() {
	var used string
	for _, rel := range p.lent {
		modules, _ := os.ReadFile(filepath.Join(p.spec.Repository, rel, ".modules.yaml"))
		used = cmp.Or(used, pnpmStore(string(modules)))
	}
	if used == "" && (p.spec.Env.LookPath("pnpm") == "" || exists(p.Checkout, "package-lock.json")) {
		return // npm warns of the variable.
	}
	isStore := filepath.IsAbs(used) && glob(used, "files/[0-9a-f][0-9a-f]") != nil && strings.HasPrefix(filepath.Base(used), "v")
	store := p.privatePnpmStore()
	if p.Level == Full && isStore && p.mayShow(used) && p.show(used, copyOnWrite) {
		store = filepath.Dir(used)
	}
	p.locations = append(p.locations, "npm_config_store_dir="+store, "pnpm_config_store_dir="+store)
}

func (p *planner) privatePnpmStore() string { return filepath.Join(p.Home, ".pnpm-store") }

// pnpmStore returns the store that a .modules.yaml names, in YAML or JSON. It ends with the store's version.
func pnpmStore(modules string) string {
	_, store, _ := strings.Cut(modules, "storeDir")
	store, _, _ = strings.Cut(store, "\n")
	return strings.Trim(store, "\"':, \r")
}
