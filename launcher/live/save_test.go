package live

import (
	"strings"
	"testing"

	"ackit/guard"
)

func TestSavingOnlyInserts(t *testing.T) {
	policy := &guard.Policy{Workspace: "/nowhere/me/app", Home: "/nowhere/me"}
	write := guard.Allowance{Kind: guard.AllowanceWrite, Entry: `/a "b"`}
	// What is inserted stands between « and ».
	for _, want := range []string{
		"{«\n  \"projects\": {\n    \"/nowhere/me/app\": {\n      \"writeRoots\": [\"/a \\\"b\\\"\"]\n    }\n  }\n»}",
		"// mine\n{\n\t\"git\": \"commit\"«,» // why«\n\t\"projects\": {\n\t\t\"/nowhere/me/app\": {\n\t\t\t\"writeRoots\": [\"/a \\\"b\\\"\"]\n\t\t}\n\t}»\n}\n",
		"{\"projects\": {\"~/app/\": {\"writeRoots\": [\"x\"«, \"/a \\\"b\\\"\"»]}}} // end",
		"{\r\n \"projects\": {\"~/app\": {\"writeRoots\": [\r\n    \"x\", // why«\r\n    \"/a \\\"b\\\"\"»\r\n  ]}}\r\n}\r\n",
		"{\"projects\": {\"~/app\": {\"writeRoots\": [\"/a \\\"b\\\"\"]}}}\n",
	} {
		var before strings.Builder
		for part := range strings.SplitSeq(want, "»") {
			kept, _, _ := strings.Cut(part, "«")
			before.WriteString(kept)
		}
		want = strings.NewReplacer("«", "", "»", "").Replace(want)
		if got, err := withAllowances([]byte(before.String()), policy, []guard.Allowance{write}); string(got) != want {
			t.Errorf("from\n%s\ngot (%v)\n%s\nwant\n%s", before.String(), err, got, want)
		}
	}
}
