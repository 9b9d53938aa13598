package guard

import (
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"testing"
)

func TestSurveyAgreesWithDecide(t *testing.T) {
	const policyText = `{
		"readGuard": {"paths": ["**/secret", "*.pem", "a/b/closed", "b/*/gen", "c/c"], "except": ["c/c/a"], "masked": ["**/masked"]},
		"writeRoots": ["a", "b", "c/c/a"]}`
	dirs := []string{"a", "a", "b", "b", "c", "c", "vendor", "masked", "gen", "secret.bak"}
	oddities := files{
		"secret": "", "x.pem": "", "secret~": "", "closed": "", "masked/x": "", "link": "-> ..", "gen/x": "",
		MarkerName: "", MarkerName + ".txt": "", PolicyFileName: guarding(`"**/file"`),
	}
	names := []string{"secret", "x.pem", "secret~", "closed", "masked/x", "link", "gen/x", MarkerName, MarkerName + ".txt", PolicyFileName}
	counts := map[bool]int{}
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 0))
		anyDir := func() string {
			dir := []string{"ws", "ws", "home/wt"}[random.IntN(3)]
			for range 1 + random.IntN(4) {
				dir += "/" + dirs[random.IntN(len(dirs))]
			}
			return dir
		}
		tree := files{projectFile: policyText}
		var made []string
		for range 30 {
			made = append(made, anyDir())
			tree[made[len(made)-1]+"/file"] = ""
		}
		for _, dir := range made[:10] {
			name := names[random.IntN(len(names))]
			tree[filepath.Join(dir, "..", "sub", name)] = oddities[name]
		}
		f := newFixture(t, checkouts(tree))
		policy := f.load(Options{})
		f.hold(policy, HeldMarker{Workspace: policy.Workspace, Dir: f.path(made[10])})

		verdicts := func(path string, entry fs.DirEntry) [2]bool {
			kind := KindOf(entry.Type())
			return [2]bool{policy.Decide(Request{Op: Read, Path: path, Kind: kind}).Allowed, policy.Decide(Request{Op: Write, Path: path, Kind: kind}).Allowed}
		}
		survey := policy.NewSurvey()
		f.must(filepath.WalkDir(f.root, func(dir string, top fs.DirEntry, err error) error {
			if err != nil || !top.IsDir() {
				return err
			}
			uniform := survey.IsUniform(dir)
			counts[uniform]++
			if !uniform {
				return nil
			}
			return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
				if err == nil && verdicts(path, entry) != verdicts(dir, top) {
					t.Errorf("seed %d: %s is called uniform, but %s differs from it", seed, dir, path)
				}
				return err
			})
		}))
	}
	if counts[true] < 200 || counts[false] < 200 {
		t.Errorf("%d directories were uniform and %d were not; want many of each", counts[true], counts[false])
	}
}
