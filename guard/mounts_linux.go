package guard

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
)

// bindMirrors finds the other places at which parts of the given trees are mounted, such as the
// second view of a distribution's root under WSL.
func bindMirrors(trees ...string) (mirrors []Mirror) {
	mounts, _ := mountinfo.GetMounts(nil)
	return mirrorsIn(mounts, trees)
}

func mirrorsIn(mounts []*mountinfo.Info, trees []string) (mirrors []Mirror) {
	for _, tree := range trees {
		holder := new(mountinfo.Info)
		for _, m := range mounts {
			if Within(tree, m.Mountpoint) && len(m.Mountpoint) >= len(holder.Mountpoint) {
				holder = m
			}
		}
		if holder.Mountpoint == "" {
			continue
		}
		onDevice := filepath.Join(holder.Root, strings.TrimPrefix(tree, holder.Mountpoint))
		for _, m := range mounts {
			var mirror Mirror
			switch {
			case m.Major != holder.Major || m.Minor != holder.Minor:
			case Within(onDevice, m.Root):
				mirror = Mirror{Path: rebase(onDevice, m.Root, m.Mountpoint), Of: tree}
			case Within(m.Root, onDevice):
				mirror = Mirror{Path: m.Mountpoint, Of: rebase(m.Root, onDevice, tree)}
			}
			if mirror.Path != mirror.Of && !slices.Contains(mirrors, mirror) {
				mirrors = append(mirrors, mirror)
			}
		}
	}
	return mirrors
}

// remoteMounts returns the mount points beneath dir that another process or machine serves.
func remoteMounts(dir string) (points []string) {
	mounts, _ := mountinfo.GetMounts(mountinfo.PrefixFilter(dir))
	for _, m := range mounts {
		if kind, _, _ := strings.Cut(m.FSType, "."); slices.Contains([]string{"fuse", "nfs", "nfs4", "cifs", "smb3", "autofs"}, kind) {
			points = append(points, m.Mountpoint)
		}
	}
	return points
}
