package gitview

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"ackit/guard/git"
	"ackit/launcher/gitview/internal/odb"
)

// hasTrueTrees checks an index's cache of trees against its entries. Git commits what the cache
// says, so a false one would put content in the user's next commit that no entry shows.
func hasTrueTrees(index, trusted *git.Index, entriesDiffer bool) bool {
	caches := cacheOfTrees(index)
	if len(caches) == 0 || !entriesDiffer && slices.EqualFunc(caches, cacheOfTrees(trusted), bytes.Equal) {
		return true
	}
	trees := map[string]cachedTree{}
	hashTrees(index.Format, index.Entries, "", trees)
	rest, isTrue := checkCachedTree(index.Format, caches[0], "", trees)
	return isTrue && len(rest) == 0 && len(caches) == 1 && caches[0][0] == 0
}

func cacheOfTrees(index *git.Index) (caches [][]byte) {
	for _, extension := range index.Extensions {
		if extension.Signature == "TREE" {
			caches = append(caches, extension.Data)
		}
	}
	return caches
}

type cachedTree struct {
	id      odb.ID
	entries int
}

// hashTrees names the tree of the leading entries that start with prefix, and each tree in it.
func hashTrees(format git.ObjectFormat, entries []git.Entry, prefix string, trees map[string]cachedTree) cachedTree {
	var content []byte
	used := 0
	for used < len(entries) && strings.HasPrefix(entries[used].Path, prefix) {
		entry := entries[used]
		name, below, isInside := strings.Cut(entry.Path[len(prefix):], "/")
		id, _ := hex.DecodeString(entry.ID)
		mode, count := entry.Mode, 1
		if isInside && (below != "" || !entry.IsDirectory()) {
			tree := hashTrees(format, entries[used:], prefix+name+"/", trees)
			id, mode, count = []byte(tree.id), git.ModeDirectory, tree.entries
		} else if isInside {
			trees[entry.Path] = cachedTree{odb.ID(id), 1}
		}
		content = append(strconv.AppendUint(content, uint64(mode), 8), ' ')
		content = append(append(append(content, name...), 0), id...)
		used += count
	}
	trees[prefix] = cachedTree{odb.Hash(format, odb.Tree, content), used}
	return trees[prefix]
}

// checkCachedTree reads one node of the cache, with those beneath it.
func checkCachedTree(format git.ObjectFormat, data []byte, parent string, trees map[string]cachedTree) (rest []byte, isTrue bool) {
	const longestPath = 4096
	name, data, _ := bytes.Cut(data, []byte{0})
	counts, data, found := bytes.Cut(data, []byte("\n"))
	entriesText, childrenText, _ := strings.Cut(string(counts), " ")
	entries, entriesErr := strconv.Atoi(entriesText)
	children, childrenErr := strconv.Atoi(childrenText)
	prefix := strings.TrimPrefix(parent+string(name)+"/", "/")
	if !found || entriesErr != nil || childrenErr != nil || len(prefix) > longestPath {
		return nil, false
	}
	if entries >= 0 {
		if len(data) < format.Size() || trees[prefix] != (cachedTree{odb.ID(data[:format.Size()]), entries}) {
			return nil, false
		}
		data = data[format.Size():]
	}
	for range children {
		if len(data) == 0 || data[0] == 0 { // only the root has no name
			return nil, false
		}
		if data, isTrue = checkCachedTree(format, data, prefix, trees); !isTrue {
			return nil, false
		}
	}
	return data, true
}
