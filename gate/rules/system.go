package rules

import (
	"slices"
	"strings"

	"seconder/gate/shell"
)

var systemRules = []rule{{
	id: "privilege", roles: builder,
	reason: "a builder cannot gain or hand out rights; do the work as the current user, in the checkout",
	common: []form{"sudo su doas pkexec chown"},
	forms: []form{
		`sudoedit run0 runuser gosu su-exec sg newgrp setpriv chroot nsenter unshare capsh chgrp setcap setfacl visudo passwd chpasswd chsh
			useradd userdel usermod adduser deluser groupadd groupdel groupmod addgroup gpasswd dscl setenforce`,
		"install: -o --owner -g --group",
	},
	test:    opensUp,
	match:   []string{"sudo make", "ls | xargs doas rm", "chown me x", "usermod -aG docker me", "chmod 777 x", "chmod -R a+rwx .", "chmod u+s x", "chmod 4755 x"},
	noMatch: []string{"command -v sudo", "chmod +x run.sh", "chmod 755 x", "chmod 0644 x", "chmod go-w x", "chmod u+w x", "sum x"},
}, {
	id: "destructive", roles: both,
	reason: "this stops or damages the machine; no task needs it",
	common: []form{"shutdown reboot halt poweroff mkfs"},
	forms: []form{
		"mkfs.* mke2fs mkswap wipefs blkdiscard killall5 kexec telinit lvremove vgremove pvremove tune2fs", "badblocks: -w", "hdparm: --security-erase --trim-sector-ranges",
		"fdisk sfdisk cfdisk gdisk sgdisk parted: ! -l --list", "init: ?", "cryptsetup: luksFormat erase luksErase",
		"systemctl: poweroff reboot halt kexec", "diskutil: ! list info", "zfs zpool: destroy",
	},
	test:    killsAll,
	match:   []string{"reboot", "mkfs.xfs /dev/sdb", "parted /dev/sda rm 1", "init 0", "kill -9 -1", "kill 1", "pkill -u root", ":(){ :|:& };:"},
	noMatch: []string{"fdisk -l", "kill -1 4242", "kill %1", "pkill -f 'node server'", "cat reboot.md", "f() { [ $1 ] && f; }; f x"},
}, {
	id: "system", roles: builder,
	reason: "a builder cannot change the machine's settings; keep the change in the checkout",
	forms: []form{
		`umount swapon swapoff modprobe insmod rmmod iptables ip6tables iptables-restore nft ufw firewall-cmd pfctl losetup mknod tcpdump
			locale-gen update-locale update-grub update-ca-certificates dpkg-reconfigure networksetup csrutil spctl nvram hwclock fsck fsck.*`,
		"journalctl: --vacuum-time --vacuum-size --rotate", "mount hostname: ?", "mount: -a", "sysctl: -w --write -p --system", "date: -s --set", "ldconfig: ! -p --print-cache",
		"ip: * add del delete set flush replace change", "ifconfig: ?: ?", "route: add del delete", "xcode-select: -s --switch --install",
		"timedatectl hostnamectl localectl: ! status show", "update-alternatives: ! --list --display --query --get-selections",
	},
	test: func(c *call) (string, answer) {
		return first(c.args.Operands, func(operand string) bool { return c.name == "sysctl" && strings.Contains(operand, "=") })
	},
	match:   []string{"mount /dev/sdb /mnt", "iptables -F", "sysctl vm.swappiness=1", "ip link set eth0 down", "date -s tomorrow"},
	noMatch: []string{"mount", "hostname -f", "sysctl -n hw.ncpu", "ip addr", "date -Iseconds", "ldconfig -p"},
}, {
	id: "service", roles: builder,
	reason: "a builder cannot use schedulers, services or containers; start what you need as a plain process",
	common: []form{"crontab at systemctl service launchctl systemd-run"},
	forms: []form{
		`batch atq atrm anacron cron crond rc-service rc-update update-rc.d invoke-rc.d chkconfig initctl sv svcadm supervisorctl loginctl
			schtasks start-stop-daemon dockerd pg_ctlcluster apachectl apache2ctl`,
		"brew: services", "pm2 forever: ! list ls status logs", "nginx: -s", "vagrant minikube kind colima multipass: ! version status",
		"docker podman nerdctl: ! version compose push login pull", "docker podman: compose: ! config version", "docker-compose podman-compose: ! config version",
	},
	test: func(c *call) (string, answer) {
		return first(c.command.Args[:min(1, len(c.command.Args))], func(file string) bool { return strings.HasPrefix(file, "/etc/init.d/") })
	},
	match:   []string{"crontab jobs", "echo x | at noon", "systemctl --user enable x", "/etc/init.d/nginx stop", "docker run alpine", "docker compose -f a.yml up"},
	noMatch: []string{"cat crontab", "docker --version", "docker compose config", "npm start &", "go test ./service", "bin/service start"},
}}

// opensUp finds a mode that lets everybody write, or that sets an id.
func opensUp(c *call) (string, answer) {
	modes := c.args.Values("-m --mode")
	if c.name == "chmod" {
		modes = strings.Split(c.args.Operand(0), ",")
	} else if !shell.Listed("install mkdir", c.name) {
		return "", no
	}
	mode, v := first(modes, func(mode string) bool {
		if n := len(mode); n >= 3 && strings.Trim(mode, "01234567") == "" {
			return strings.Contains("2367", mode[n-1:]) || n > 3 && mode[n-4] > '1'
		}
		i := strings.IndexAny(mode, "+=")
		return i >= 0 && (strings.Contains(mode[i:], "s") || strings.Contains(mode[i:], "w") && strings.ContainsAny(mode[:i], "ao"))
	})
	return c.name + " " + mode, v
}

// killsAll finds a fork bomb, and a signal to every process or to the system's own.
func killsAll(c *call) (string, answer) {
	all := c.command.Multiplies
	switch c.name {
	case "kill":
		// The first word may be the signal, as in kill -1 PID.
		all = slices.Contains(c.words, "1") && !c.args.Has("-0 -l -s -n") || len(c.words) > 1 && shell.Listed("-1 1", c.words[len(c.words)-1]) && !c.args.Has("-0 -l")
	case "pkill", "killall":
		a := shell.Split(c.words, "-u -U --user -s --signal")
		all = a.Has("-u -U --user") && len(a.Operands) == 0 || shell.Listed(". .* init systemd launchd sshd", a.Operand(0))
	}
	if all {
		return c.command.String(), yes
	}
	return "", no
}
