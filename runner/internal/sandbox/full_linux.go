package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"seconder/internal/realpath"
)

// idMappings maps the user's id to itself. Root keeps every id, or OpenCode would lose the files of other owners.
func idMappings(file string, own int) []syscall.SysProcIDMap {
	var all []syscall.SysProcIDMap
	table, _ := os.ReadFile(file)
	for line := range strings.Lines(string(table)) {
		var id, size int
		if _, err := fmt.Sscan(line, &id, new(int), &size); err == nil {
			all = append(all, syscall.SysProcIDMap{ContainerID: id, HostID: id, Size: size})
		}
	}
	if os.Geteuid() == 0 && all != nil {
		return all
	}
	return []syscall.SysProcIDMap{{ContainerID: own, HostID: own, Size: 1}}
}

// source is where the supervisor has left what belongs at the layout's i-th mount.
func (l *layout) source(i int) string {
	if m := l.Mounts[i]; m.Access != readableNoSockets && m.Access != copyOnWrite || !isKind(m.Source, os.ModeDir) {
		return m.Source
	}
	return filepath.Join(l.Scratch, "layers", strconv.Itoa(i))
}

// mountLayers makes the overlays, which OpenCode and the launchers then share. Even a
// read-only folder gets one, since a socket seen through an overlay leads nowhere.
func (l *layout) mountLayers() error {
	layers := filepath.Join(l.Scratch, "layers")
	empty := filepath.Join(layers, "empty")
	if err := errors.Join(mountNew("tmpfs", layers, 0, "mode=700"), os.Mkdir(empty, 0o700)); err != nil {
		return err
	}
	var group errgroup.Group
	for i, m := range l.Mounts {
		if point := l.source(i); point != m.Source {
			group.Go(func() error { return os.NewSyscallError("show "+m.Source, l.mountOverlay(m, point, empty)) })
		}
	}
	return group.Wait()
}

func (l *layout) mountOverlay(m mount, point, empty string) error {
	if m.Access == copyOnWrite {
		if mountLayer(m.Source, point, filepath.Join(l.Scratch, "changes", filepath.Base(point))) == nil {
			return nil
		}
		return mountLayer(m.Source, point, point+"-changes") // in memory, as NFS and overlays cannot hold them
	}
	if mountNew("overlay", point, 0, "userxattr,lowerdir="+escape(m.Source)+":"+escape(empty)) == nil {
		return nil
	}
	return unix.Mount(m.Source, point, "", unix.MS_BIND|unix.MS_REC, "") // The kernel makes no overlay of a folder with mounts in it.
}

func mountLayer(lower, point, changes string) error {
	upper, work := changes+"-upper", changes+"-work"
	if err := errors.Join(os.MkdirAll(upper, 0o755), os.Mkdir(work, 0o700)); err != nil {
		return err
	}
	// Without volatile, unmounting would flush the whole disk.
	return mountNew("overlay", point, 0, "userxattr,volatile,lowerdir="+escape(lower)+",upperdir="+escape(upper)+",workdir="+escape(work))
}

func escape(path string) string {
	return strings.NewReplacer(`\`, `\\`, `,`, `\,`, `:`, `\:`).Replace(path)
}

// mountForAgent gives this thread the host's files, with the checkout at Dir, and no link followed where a command writes.
func (l *layout) mountForAgent() error {
	if err := unix.Unshare(unix.CLONE_FS | unix.CLONE_NEWNS); err != nil {
		return os.NewSyscallError("unshare", err)
	}
	var trees []detachedMount
	for i, m := range l.Mounts {
		if flags := m.Access.flags() | unix.MOUNT_ATTR_NOSYMFOLLOW; m.Access == writable && realpath.Within(l.Scratch, m.Source) {
			trees = append(trees, detach(m.Source, m.Source, flags))
		} else if (realpath.Within(l.Dir, m.Path) || realpath.Within(l.Scratch, m.Path)) && m.Path != l.Output && m.Access.showsSource() {
			trees = append(trees, detach(l.source(i), m.Path, flags))
		}
	}
	for _, t := range trees {
		if err := t.attach(); err != nil {
			return err
		}
	}
	return os.NewSyscallError("drop capabilities", unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0))
}

func (a access) showsSource() bool { return a != hidden && a != symlink }

func (a access) flags() uint64 {
	if a == writable || a == copyOnWrite {
		return unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	}
	return unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV | unix.MOUNT_ATTR_RDONLY
}

// enterRoot replaces the launcher's files with the layout. Mount points are made only after
// the host's root is gone, so a link that a command has left on the way leads nowhere.
func (l *layout) enterRoot() error {
	trees := make([]detachedMount, len(l.Mounts))
	for i, m := range l.Mounts {
		if m.Access.showsSource() {
			trees[i] = detach(l.source(i), m.Path, m.Access.flags())
		}
	}
	if err := l.pivot(filepath.Join(l.Scratch, "layers", "root")); err != nil {
		return err
	}
	readOnly := []string{"/"}
	for i, m := range l.Mounts {
		var err error
		switch {
		case m.Access == symlink:
			// This fails where a visible folder holds the link already.
			_ = errors.Join(os.MkdirAll(filepath.Dir(m.Path), 0o755), os.Symlink(m.Source, m.Path))
		case m.Access != hidden:
			err = trees[i].attach()
		case isKind(m.Path, os.ModeDir):
			err = mountNew("tmpfs", m.Path, 0, "mode=755")
			readOnly = append(readOnly, m.Path)
		default:
			err = mask([]string{m.Path})
		}
		if err != nil {
			return err
		}
	}
	for _, path := range readOnly {
		if err := unix.MountSetattr(unix.AT_FDCWD, path, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
			return os.NewSyscallError("make "+path+" read-only", err)
		}
	}
	return mask([]string{"/proc/keys", "/proc/key-users", "/proc/cmdline"})
}

// pivot makes the root a folder with only /dev and /proc, which can be mounted only while the host's
// are in sight. /proc is read-only, because root needs no capability to write to /proc/sys.
func (l *layout) pivot(root string) error {
	errs := []error{
		mountNew("tmpfs", root, 0, "mode=755"),
		mountNew("proc", root+"/proc", unix.MS_RDONLY|unix.MS_NOEXEC, "hidepid=ptraceable"),
		mountNew("tmpfs", root+"/dev/shm", 0, fmt.Sprint("mode=1777,size=", l.Limits.Memory)),
		mountNew("devpts", root+"/dev/pts", 0, "newinstance,ptmxmode=666"),
	}
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		// Read-only stops root from changing the host's node, and nobody from writing to it.
		errs = append(errs, detach("/dev/"+name, root+"/dev/"+name, unix.MOUNT_ATTR_RDONLY).attach())
	}
	for name, target := range map[string]string{"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2"} {
		errs = append(errs, os.Symlink(target, root+"/dev/"+name))
	}
	if err := cmp.Or(errors.Join(errs...), os.Chdir(root)); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return os.NewSyscallError("pivot_root", err)
	}
	return errors.Join(os.NewSyscallError("leave the host's root", unix.Unmount(".", unix.MNT_DETACH)), os.Chdir("/"))
}

// mask makes files and folders look empty.
func mask(paths []string) error {
	for _, path := range paths {
		var err error
		if isKind(path, os.ModeDir) {
			err = mountNew("tmpfs", path, unix.MS_RDONLY, "mode=755")
		} else {
			err = unix.Mount(os.DevNull, path, "", unix.MS_BIND, "")
		}
		if err != nil && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("hide %q: %w", path, err)
		}
	}
	return nil
}

func mountNew(kind, point string, flags uintptr, options string) error {
	if err := os.MkdirAll(point, 0o755); err != nil {
		return err
	}
	return os.NewSyscallError("mount "+kind, unix.Mount(kind, point, kind, flags|unix.MS_NOSUID, options))
}

// detachedMount is a copy of a mount that is yet to be attached at path, or the failure to make one.
type detachedMount struct {
	fd   int
	path string
	err  error
}

func detach(source, path string, flags uint64) detachedMount {
	fd, err := unix.OpenTree(unix.AT_FDCWD, source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err == nil {
		// Private, or what the host mounts there later would turn up, and be writable.
		err = unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: flags, Propagation: unix.MS_PRIVATE})
	}
	return detachedMount{fd, path, err}
}

func (t detachedMount) attach() error {
	err := t.err
	if err == nil {
		defer unix.Close(t.fd)
		err = t.makePoint()
	}
	if err == nil {
		err = unix.MoveMount(t.fd, "", unix.AT_FDCWD, t.path, unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_SYMLINKS)
	}
	return os.NewSyscallError("mount "+t.path, err)
}

func (t detachedMount) makePoint() error {
	var stat unix.Stat_t
	if err := unix.Fstat(t.fd, &stat); err != nil || exists(t.path) {
		return err
	}
	if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		return os.MkdirAll(t.path, 0o755)
	}
	return errors.Join(os.MkdirAll(filepath.Dir(t.path), 0o755), os.WriteFile(t.path, nil, 0o644))
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	defer unix.Close(fd)
	lo, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	lo.SetUint16(unix.IFF_UP)
	return os.NewSyscallError("start the loopback device", unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, lo))
}
