package rules

import (
	"os"
	"path"
	"slices"
	"strings"

	"seconder/gate/shell"
	"seconder/internal/realpath"
	"seconder/internal/secret"
)

const rsyncDeletes = "--delete --delete-before --delete-during --delete-delay --delete-after --delete-excluded --delete-missing-args"

// removalRules ask before files are lost that no commit holds.
var removalRules = []rule{{
	id: "secret-loss", roles: general, asks: true,
	reason: "this removes or replaces secrets of which there may be no copy; rename the file, or add to it with >>",
	forms:  []form{"gpg gpg2: --delete-secret-keys --delete-secret-and-public-keys", "security: ~ delete", "secret-tool: clear"},
	test:   losesSecret,
	match: []string{"rm .env", "rm -f api/.env.*", ": > .env", "truncate -s 0 .env", "rm ~/.ssh/id_ed25519", "echo x > ~/.ssh/authorized_keys",
		"rm -r ~/.kube", "rm terraform.tfstate"},
	noMatch: []string{"rm .env.example", "echo A=1 >> .env", "echo A=1 > new/.env", "chmod 600 ~/.ssh/id_rsa", "mkdir -p ~/.ssh", "rm /tmp/a/.env"},
}, {
	id: "shred", roles: general, asks: true,
	reason: "this overwrites files so that nothing can bring them back; use rm, or move them to the trash",
	forms:  []form{"wipe scrub: ?"},
	test: func(c *call) (string, answer) {
		return first(c.removed, func(file string) bool { return c.is("shred srm") && !c.isScratch(file) })
	},
	match:   []string{"shred -u notes.txt", "ls | xargs shred"},
	noMatch: []string{"shred --help", "man shred", "shred -u /tmp/key"},
}, {
	id: "find-delete", roles: general, asks: true,
	reason: "this deletes whatever a search finds, unseen; run the search alone, then remove its results by name",
	test:   removesSearchResults,
	match: []string{"find . -name '*.log' -delete", "find src -type f -exec rm {} +", "find . -mtime +9 -print0 | xargs -0 rm -f", "fd -e bak -x rm",
		"find . -exec ls {} + -delete", "rm $(find . -name '*.md')", "find ~/a -mtime +9 -delete"},
	noMatch: []string{"find . -name '*.log'", "find /tmp/a -delete", "find . -name -delete", `find . -exec echo -delete \;`, "echo a.o | xargs rm"},
}, {
	id: "remove-outside", roles: general, asks: true,
	reason: "this removes, empties or changes files wholesale outside the checkout, where git cannot bring them back; " +
		"remove single files by name, or use the trash",
	test: changesManyOutside,
	match: []string{"rm -rf ~/projects/a", "cd /srv && rm -r a", "rm ~/notes/*.md", "sed -i s/a/b/ ~/notes/*", "chmod -R 777 /srv/a",
		`python -c "import shutil; shutil.rmtree('/srv/a')"`, "ssh host rm -rf build", "docker exec db rm -r /data/a", "cp -rf a/. /srv/a",
		": > ~/notes/a.md", "rm ~/Desktop/*"},
	noMatch: []string{"rm ~/notes/a.md", "rm -rf build /tmp/a ~/.cache/a ../b/node_modules", "mv ~/Downloads/*.csv data", "cp -r a ~/backup",
		"trash ~/notes/*", "ssh host ./deploy.sh"},
}, {
	id: "system-file", roles: general, asks: true,
	reason:  "this removes or replaces a file that the system or the user's shell depends on; keep a copy, or add to it with >>",
	test:    losesSystemFile,
	match:   []string{"sudo rm /etc/nginx/nginx.conf", "echo x > ~/.bashrc", "cp a /etc/hosts", "scp a host:/etc/a", "mv notes /dev/null"},
	noMatch: []string{"echo x >> ~/.bashrc", "sudo cp a /usr/local/bin", "scp a host:/tmp", "cp /etc/hosts .", "ls > /dev/null"},
}, {
	id: "crontab", roles: general, asks: true,
	reason:  "this removes or replaces all of the user's scheduled jobs; save them first with crontab -l > FILE",
	forms:   []form{"crontab: -r", "crontab: ?: ! -l -e -T"},
	match:   []string{"crontab -r", "sudo crontab -u web -ir", "echo a | crontab -"},
	noMatch: []string{"crontab -u web -l"},
}}

// destroyed returns the files that the command removes, or whose content it replaces.
func (c *call) destroyed() []string {
	files, keeps := slices.Clone(c.removed), c.is("cp mv") && c.args.Has("-n --no-clobber")
	if c.is("cp mv install dd truncate ln rsync scp sponge curl wget") && !keeps {
		files = append(files, c.written...)
	}
	for _, access := range c.command.Accesses {
		if access.Mode == shell.Write {
			files = append(files, shell.Abs(c.dir, access.Target))
		}
	}
	return files
}

func removesSearchResults(c *call) (string, answer) {
	return c.wholeIf(c.name != "mv" && slices.ContainsFunc(c.removed, func(file string) bool {
		found := c.name == "find" || !shell.Known(file) && (c.isFedBySearch() || isGlob(path.Base(file)))
		allScratch := slices.Contains(c.Place.Temp, strings.TrimSuffix(file, "/"+shell.Unknown)) // Other programs' files are there too.
		return found && (allScratch || !c.isScratch(file))
	}))
}

// isFedBySearch reports whether a search chooses the command's files.
func (c *call) isFedBySearch() bool {
	return c.name == "find" || slices.ContainsFunc(c.command.Via, shell.OneOf(shell.FanOuts))
}

// isScratch reports whether file lies in a temp folder, and not in a checkout or a home that was put there.
func (s Scope) isScratch(file string) bool {
	s.Place.Temp = slices.DeleteFunc(slices.Clone(s.Place.Temp), func(temp string) bool {
		return temp != s.Place.Home && realpath.Within(temp, s.Place.Home) && realpath.Within(s.Place.Home, file)
	})
	return s.writable(file) && !s.inCheckout(file)
}

// isOutside reports whether file is known to be neither scratch nor the project's. A home folder is no project.
func (s Scope) isOutside(file string) bool {
	inProject := s.inCheckout(file) && !realpath.Within(s.Place.Root, s.Place.Home)
	return !startsUnknown(file) && !inProject && !s.isScratch(file)
}

// empties reports whether the command leaves nothing of use in the files that it writes.
func (c *call) empties() bool {
	return c.name == "truncate" || c.name == "dd" && slices.ContainsFunc(c.read, shell.OneOf("/dev/zero /dev/null /dev/random /dev/urandom")) ||
		c.name == "cp" && slices.Contains(c.read, "/dev/null") || c.name == "" && strings.TrimSpace(c.command.Output) == ""
}

func (s Scope) exists(file string) bool {
	f, err := s.Place.OpenFile(file)
	if err == nil {
		f.Close()
	}
	return !os.IsNotExist(err)
}

// losesSecret lets a new secret file be made in the checkout, since that replaces nothing.
func losesSecret(c *call) (string, answer) {
	return first(c.destroyed(), func(file string) bool {
		return (c.isEnvFile(file) || c.isKey(file) || c.secretKind(file) > secret.Key) && !c.isScratch(file) &&
			(c.empties() || c.name == "dd" || slices.Contains(c.removed, file) || !c.inCheckout(file) || c.exists(file))
	})
}

func changesManyOutside(c *call) (string, answer) {
	files, whole := c.removed, c.name == "rsync" || c.is("rimraf del-cli "+tars) || c.args.Has("-r -R --recursive")
	switch {
	case c.is("mv git rmdir trash trash-put"):
		return "", no
	case c.is("chmod chown chgrp truncate perl " + seds):
		files, whole = c.written, c.args.Has("-R --recursive")
	case c.name == "cp" && whole && c.args.Has("-f --force"):
		files = c.written
	}
	if c.empties() && (c.name != "" || len(c.command.Accesses) == 1 && c.command.Accesses[0].Stdout) {
		files, whole = c.destroyed(), true
	}
	return first(files, func(file string) bool {
		many := whole || isGlob(file) || c.isFedBySearch() && !shell.Known(file)
		elsewhere := c.command.Remote && !c.isScratch(file) || c.isOutside(file)
		return many && elsewhere && !c.isRebuilt(file)
	})
}

// isRebuilt reports whether file lies in a folder that a tool fills again by
// itself. One that holds the checkout is evidently used for more than that.
func (s Scope) isRebuilt(file string) bool {
	const folders = ".cache Caches caches DerivedData node_modules __pycache__ .pytest_cache .mypy_cache .venv .tox _cacache _npx"
	for ; len(file) > 1 && !realpath.Within(file, s.Place.Root); file = path.Dir(file) {
		if shell.Listed(folders, path.Base(file)) || strings.HasSuffix(file, "/.m2/repository") || shell.Listed("/var/cache /var/lib/apt/lists", file) {
			return true
		}
	}
	return false
}

const (
	systemFolders = "etc boot bin sbin lib lib64 usr/bin usr/sbin usr/lib var/lib var/log var/spool System private/etc"
	startupFiles  = ".bashrc .bash_profile .bash_login .profile .zshrc .zshenv .zprofile .gitconfig .config/fish/config.fish .config/git/config"
)

func losesSystemFile(c *call) (string, answer) {
	files := c.destroyed()
	if last := c.args.Operand(max(0, len(c.args.Operands)-1)); c.is("scp rsync") && slices.Contains(c.hosts, last) {
		_, file, _ := strings.Cut(last, ":")
		files = append(files, path.Clean(file))
	}
	return first(files, func(file string) bool {
		rest, atHome := c.underHome(file)
		needed := file == "/" || path.IsAbs(file) && under(systemFolders, file[1:]) || atHome && under(startupFiles, rest)
		return c.name == "mv" && file == "/dev/null" || needed && c.isOutside(file) && !c.isRebuilt(file)
	})
}
