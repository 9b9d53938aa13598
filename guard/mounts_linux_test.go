package guard

import (
	"slices"
	"strings"
	"testing"

	"github.com/moby/sys/mountinfo"
)

func TestBindMountsAreMirrors(t *testing.T) {
	const table = `1 0 8:1 / / rw - ext4 /dev/a rw
2 1 8:1 / /mnt/second\040view rw - ext4 /dev/a rw
3 1 8:1 /src/app/gen /srv/gen rw - ext4 /dev/a rw
4 1 8:1 /unrelated /srv/other rw - ext4 /dev/a rw
5 1 8:2 /src/app /srv/other-disk rw - ext4 /dev/b rw
`
	want := []Mirror{{"/mnt/second view/src/app", "/src/app"}, {"/srv/gen", "/src/app/gen"}}
	mounts, err := mountinfo.GetMountsFromReader(strings.NewReader(table), nil)
	if got := mirrorsIn(mounts, []string{"/src/app"}); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
