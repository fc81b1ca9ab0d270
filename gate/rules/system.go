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
	test: setsUnsafeMode,
	match: []string{"sudo make", "ls | xargs doas rm", "chown me x", "usermod -aG docker me", "chmod 777 x", "chmod -R a+rwx .", "chmod u+s x",
		"chmod 4755 x"},
	noMatch: []string{"command -v sudo", "chmod +x run.sh", "chmod 755 x", "chmod 0644 x", "chmod go-w x", "chmod u+w x", "sum x"},
}, {
	id: "destructive", roles: both,
	reason:  "this stops or damages the machine; no task needs it",
	common:  []form{"shutdown reboot halt poweroff"},
	forms:   []form{"killall5 kexec telinit", "init: ?", "systemctl: poweroff reboot halt kexec"},
	test:    killsAll,
	match:   []string{"reboot", "init 0", "kill -9 -1", "kill 1", "pkill -u root", ":(){ :|:& };:"},
	noMatch: []string{"kill -1 4242", "kill %1", "pkill -f 'node server'", "cat reboot.md", "f() { [ $1 ] && f; }; f x"},
}, {
	id: "disk", roles: both,
	reason: "this erases a disk or a volume with all that it holds; work on an image file, or leave it to the user",
	forms: []form{
		"blkdiscard lvremove vgremove pvremove", "badblocks: -w", "hdparm: --security-erase --security-erase-enhanced --trim-sector-ranges",
		"cryptsetup: luksFormat erase luksErase", "zpool: destroy labelclear", "nvme: format sanitize delete-ns", "mdadm: --zero-superblock",
	},
	test: formatsDisk,
	match: []string{"mkfs.xfs /dev/sdb", `mkfs -t ext4 "$DISK"`, "parted /dev/sda rm 1", "wipefs -a /dev/sdb", "diskutil eraseDisk APFS x disk2",
		"diskutil apfs deleteVolume disk3s1", "nvme format /dev/nvme0n1"},
	noMatch: []string{"fdisk -l /dev/sda", "parted /dev/sda print", "wipefs /dev/sdb", "mkfs.ext4 -L root disk.img", "diskutil apfs list",
		"diskutil verifyVolume /"},
}, {
	id: "system", roles: builder,
	reason: "a builder cannot change the machine's settings; keep the change in the checkout",
	forms: []form{
		`swapon swapoff modprobe insmod rmmod iptables ip6tables iptables-restore nft ufw firewall-cmd pfctl losetup mknod tcpdump locale-gen
			update-locale update-grub update-ca-certificates dpkg-reconfigure networksetup csrutil spctl nvram hwclock fsck fsck.*`,
		"journalctl: --vacuum-time --vacuum-size --rotate", "mount hostname: ?", "mount umount: -a --all",
		"diskutil: ! list info information activity apfs verifyVolume verifyDisk listFilesystems", "zfs: destroy", "sysctl: -w --write -p --system",
		"date: -s --set", "ldconfig: ! -p --print-cache", "ip: * add del delete set flush replace change", "ifconfig: ?: ?", "route: add del delete",
		"xcode-select: -s --switch --install", "timedatectl hostnamectl localectl: ! status show",
		"update-alternatives: ! --list --display --query --get-selections",
	},
	test: func(c *call) (string, answer) {
		return first(c.args.Operands, func(operand string) bool {
			return c.name == "sysctl" && strings.Contains(operand, "=") || c.name == "umount" && !c.writable(shell.Abs(c.dir, operand))
		})
	},
	match:   []string{"mount /dev/sdb /mnt", "iptables -F", "sysctl vm.swappiness=1", "ip link set eth0 down", "date -s tomorrow", "umount /mnt"},
	noMatch: []string{"mount", "hostname -f", "sysctl -n hw.ncpu", "ip addr", "date -Iseconds", "ldconfig -p", "umount ./mnt"},
}, {
	id: "service", roles: builder,
	reason: "a builder cannot use schedulers, services or containers; start what you need as a plain process",
	common: []form{"crontab at systemctl service launchctl systemd-run"},
	forms: []form{
		`batch atq atrm anacron cron crond rc-service rc-update update-rc.d invoke-rc.d chkconfig initctl sv svcadm supervisorctl loginctl
			schtasks start-stop-daemon dockerd pg_ctlcluster apachectl apache2ctl`,
		"brew: services", "pm2 forever: ! list ls status logs", "nginx: -s", "vagrant minikube kind colima multipass: ! version status",
		"docker podman nerdctl: ! version push login pull", "docker-compose podman-compose: ! config version",
	},
	test: func(c *call) (string, answer) {
		return c.wholeIf(c.name != "" && strings.HasPrefix(c.command.Args[0], "/etc/init.d/"))
	},
	match: []string{"crontab jobs", "echo x | at noon", "systemctl --user enable x", "/etc/init.d/nginx stop", "docker run alpine",
		"docker compose -f a.yml up"},
	noMatch: []string{"cat crontab", "docker --version", "docker compose config", "npm start &", "go test ./service", "bin/service start"},
}}

// setsUnsafeMode finds a mode that lets everybody write, or that sets an id.
func setsUnsafeMode(c *call) (string, answer) {
	modes := c.args.Values("-m --mode")
	if c.name == "chmod" {
		modes = strings.Split(c.args.Operand(0), ",")
	} else if !c.is("install mkdir") {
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

// formatsDisk finds a file system or a partition table that is written to a device, and not to an image file.
func formatsDisk(c *call) (string, answer) {
	const formatters form = `mkfs mkfs.* mke2fs mkswap mkdosfs mkntfs newfs newfs_apfs newfs_hfs newfs_msdos
		wipefs tune2fs fdisk sfdisk cfdisk gdisk sgdisk parted`
	if c.name == "diskutil" {
		return first(c.words[:min(3, len(c.words))], func(verb string) bool {
			const erasing = "erase delete reformat partitiondisk splitpartition mergepartitions zerodisk randomdisk"
			return containsAny(strings.ToLower(verb), erasing) && !strings.Contains(verb, "/")
		})
	}
	reads := c.name == "wipefs" && (!c.args.Has("-a --all -o --offset") || c.args.Has("-n --no-act")) ||
		!strings.HasPrefix(c.name, "mk") && len(c.args.Options) == 1 && c.args.Has("-l --list -p --print --dump") ||
		c.name == "parted" && slices.Contains(c.words, "print") && !slices.ContainsFunc(c.words, shell.OneOf("rm mklabel mktable mkpart resizepart"))
	if !formatters.names(c.name) || reads {
		return "", no
	}
	return first(c.args.Operands, func(operand string) bool {
		file := shell.Abs(c.dir, operand)
		return file == shell.Unknown || strings.HasPrefix(file, "/dev/") && !c.writable(file)
	})
}

// killsAll finds a fork bomb, and a signal to every process or to the system's own.
func killsAll(c *call) (string, answer) {
	switch c.name {
	case "kill":
		// The first word may be the signal, as in kill -1 PID.
		last := len(c.words) > 1 && shell.Listed("-1 1", c.words[len(c.words)-1])
		return c.wholeIf(!c.args.Has("-0 -l") && (last || slices.Contains(c.words, "1") && !c.args.Has("-s -n")))
	case "pkill", "killall":
		a := shell.Split(c.words, "-u -U --user -s --signal")
		return c.wholeIf(a.Has("-u -U --user") && len(a.Operands) == 0 || shell.Listed(". .* init systemd launchd sshd", a.Operand(0)))
	}
	return c.wholeIf(c.command.Multiplies)
}
