package callout

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func TestTheIndexAgreesWithTryingEachWatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	path := func() (path string) {
		for range 1 + random.IntN(3) {
			path += pick(random, "/a", "/b", "/ab")
		}
		return path
	}
	watched := 0
	for range 5000 {
		call := &Call{Op: pick(random, Read, Link, Rename), Entry: Entry{Path: path()}}
		if call.Op != Read {
			call.From.Path = path()
		}
		all := make([][]Watch, 3)
		var want []int
		for handler := range all {
			for range random.IntN(4) {
				w := Watch{
					Ops: pick(random, Read, Rename, Changes), Path: pick(random, "", path()), Except: pick(random, "", path()),
					Through: pick(random, nil, []string{"a"}, []string{"b", "a"}), Name: pick(random, "", "a*"), Program: pick(random, "", "git", "sh"),
				}
				all[handler] = append(all[handler], w)
				if w.matches(call) && w.Program != "sh" && !slices.Contains(want, handler) {
					want = append(want, handler)
				}
			}
		}
		watched += len(want)
		if got := NewIndex(all).Handlers(call, func(name string) bool { return name == "git" }); !slices.Equal(got, want) {
			t.Fatalf("%+v among %+v: got %v, want %v", call, all, got, want)
		}
	}
	if watched == 0 {
		t.Error("no watch ever matched")
	}
}
