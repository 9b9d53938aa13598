package starter

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard"
)

// Review returns a warning for each way in which a policy would stop the workspace's ordinary work.
func Review(policy *guard.Policy) (warnings []string) {
	found := survey(policy.Workspace)
	blocked := slices.DeleteFunc(found.outputs(), func(dir string) bool {
		decision := policy.Check(guard.Write, filepath.Join(policy.Workspace, dir))
		return decision.Allowed || decision.Rule.Effect != guard.Limit
	})
	if len(blocked) > 0 {
		warnings = append(warnings, `builds write outside "writeRoots"; consider adding "`+strings.Join(blocked, `", "`)+`"`)
	}
	for _, file := range found.secretFiles {
		decision := policy.Check(guard.Read, filepath.Join(policy.Workspace, file))
		if refusal, ok := errors.AsType[*guard.Refusal](policy.TryMasking(decision)); ok {
			warnings = append(warnings, fmt.Sprintf("%s can't be masked, so nothing can read it: %v", policy.Display(decision.Path), refusal.Cause))
		}
		if rule := decision.Rule; rule.Effect == guard.Guard && filepath.Base(file) == ".env" && strings.Contains(rule.Entry, ".env") {
			warnings = appendNew(warnings, fmt.Sprintf(`programs that load .env fail while it is guarded; consider moving %q from "readGuard.paths" to "readGuard.masked"`, rule.Entry))
		}
	}
	return warnings
}
