package sandbox

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// In a sandbox-exec profile the last rule that matches counts. The sysctls are
// listed by name, since kern.procargs2 gives any process's environment. Java's question
// about the processor counts as a write. Only a terminal that a command has made has the extension.
const seatbeltBase = `(version 1)
(deny default)
(deny file-link)
(allow process-fork process-exec)
(deny process-info*)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.")
  (sysctl-name-prefix "kern.os") (sysctl-name-prefix "kern.max") (sysctl-name-prefix "sysctl.")
  (sysctl-name "kern.argmax" "kern.hostname" "kern.ngroups" "kern.secure_kernel" "kern.sysv.semmni" "kern.sysv.semmns" "kern.usrstack64" "kern.version" "vm.loadavg"))
(allow sysctl-write (sysctl-name "kern.grade_cputype"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow ipc-posix-sem)
(allow file-read-metadata)
(allow file-read* (literal "/" "/dev/random" "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null" "/dev/zero") (subpath "/dev/fd"))
(allow pseudo-tty)
(allow file-read* file-write-data file-ioctl (literal "/dev/ptmx"))
(allow file-read* file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow system-socket (socket-domain AF_UNIX))
`

const seatbeltNetwork = `(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd" "com.apple.SystemConfiguration.DNSConfiguration"))
`

const seatbeltTrust = `(allow mach-lookup (global-name "com.apple.trustd.agent"))
`

// seatbeltLoopback allows TCP on this machine, except on some ports.
func seatbeltLoopback(closed []int) string {
	rules := `(allow network-bind network-inbound (local tcp "localhost:*"))
(allow network-outbound (remote tcp "localhost:*"))
`
	for _, port := range closed {
		rules += fmt.Sprintf("(deny network-bind (local tcp \"*:%d\"))\n(deny network-outbound (remote tcp \"*:%[1]d\"))\n", port)
	}
	return rules
}

// listeningPorts reads the output of netstat, where an address ends in ".PORT", or of lsof, where it ends in ":PORT".
func listeningPorts(table string) (ports []int) {
	for line := range strings.Lines(table) {
		words := slices.DeleteFunc(strings.Fields(line), func(word string) bool { return word == "*.*" })
		if n := len(words); n > 1 && strings.Trim(words[n-1], "()") == "LISTEN" {
			if port, err := strconv.Atoi(words[n-2][strings.LastIndexAny(words[n-2], ".:")+1:]); err == nil {
				ports = append(ports, port)
			}
		}
	}
	return ports
}

// seatbelt returns the command that confines a program on macOS. Paths are
// parameters, so no character in one can become part of the profile.
func (l *layout) seatbelt(m mode, secrets, pinned []string, loopback string) []string {
	args, profile := []string{"/usr/bin/sandbox-exec"}, []string{seatbeltBase, loopback}
	add := func(rule, path string) {
		name := fmt.Sprint("P", len(args)/2)
		args = append(args, "-D", name+"="+path)
		profile = append(profile, strings.ReplaceAll(rule, "PATH", `(param "`+name+`")`)+"\n")
	}
	const hide = "(deny file-read* file-write* file-map-executable (subpath PATH))"
	for _, mount := range l.Mounts {
		switch mount.Access {
		case symlink:
		case hidden:
			add(hide, mount.Source)
		case writable:
			add("(allow file-read* file-write* file-link file-map-executable network-bind network-inbound network-outbound (subpath PATH))", mount.Source)
		default:
			add("(allow file-read* file-map-executable (subpath PATH))\n(deny file-write* file-link (subpath PATH))", mount.Source)
		}
	}
	for _, path := range secrets {
		add(hide, path)
	}
	if m == runSetup || l.Egress {
		profile = append(profile, seatbeltTrust) // Go and others check certificates through it.
	}
	if m == runSetup {
		profile = append(profile, seatbeltNetwork)
	} else {
		// Nowhere, since a folder with a link in it could be moved into the checkout.
		profile = append(profile, "(deny file-write-create file-link (vnode-type SYMLINK))\n")
		for _, path := range pinned {
			if slices.Contains(l.Copies, filepath.Dir(path)) {
				add("(deny file-write-unlink (require-all (subpath PATH) (vnode-type DIRECTORY)))", path)
			} else {
				add("(deny file-write-unlink (literal PATH))", path)
			}
		}
	}
	return append(args, "-p", strings.Join(profile, ""), "--")
}

// foldersOfClimbingLinks returns the folders that must stay where they are, or a link in them would lead out.
// In the copies, where pnpm has thousands, each folder at the top stands for all that it holds.
func foldersOfClimbingLinks(checkout string, copies []string) (folders []string, err error) {
	err = eachLink(checkout, func(path, target string) error {
		for dir := filepath.Dir(path); len(dir) > len(checkout) && strings.Contains(target, ".."); dir = filepath.Dir(dir) {
			if !inAny(copies, filepath.Dir(filepath.Dir(dir))) {
				folders = append(folders, dir)
			}
		}
		return nil
	})
	slices.Sort(folders)
	return slices.Compact(folders), err
}
