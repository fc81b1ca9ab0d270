package repo

import (
	"encoding/binary"
	"encoding/hex"
	"maps"
	"slices"
)

// encodeIndex writes git's index format, version 3. Git could only learn the
// files' sizes and times by reading them all, and they are known here.
func encodeIndex(format objectFormat, files map[string]placed) []byte {
	const extended, skipWorktree, longName = 0x4000, 0x4000, 0xfff
	be := binary.BigEndian
	out := append(make([]byte, 0, 128*len(files)+64), "DIRC\x00\x00\x00\x03"...)
	out = be.AppendUint32(out, uint32(len(files)))
	for _, path := range slices.Sorted(maps.Keys(files)) {
		file, start := files[path], len(out)
		seconds, nanos := uint32(file.stamp.mtime/1e9), uint32(file.stamp.mtime%1e9)
		// ctime, mtime, device, inode, mode, owner, group, size
		for _, field := range [...]uint32{0, 0, seconds, nanos, 0, 0, uint32(file.mode), 0, 0, uint32(file.stamp.size)} {
			out = be.AppendUint32(out, field)
		}
		out, _ = hex.AppendDecode(out, []byte(file.id))
		flags := uint16(min(len(path), longName))
		if file.form == hidden || file.form == inert {
			out = be.AppendUint16(be.AppendUint16(out, flags|extended), skipWorktree)
		} else {
			out = be.AppendUint16(out, flags)
		}
		out = append(out, path...)
		out = append(out, make([]byte, 8-(len(out)-start)%8)...)
	}
	sum := format.hash()
	sum.Write(out)
	return sum.Sum(out)
}
