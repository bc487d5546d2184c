package spec

import (
	"slices"
	"strconv"
	"strings"
)

// tableItems reads each row of a table as an entry. Beside a list, only a table
// with a "then" column holds criteria.
func tableItems(rows []line, besideList bool) []item {
	if len(rows) < 3 || slug(rows[1].text) != "" {
		return nil
	}
	header := cells(rows[0].text)
	if besideList && !slices.ContainsFunc(header, isThenColumn) {
		return nil
	}
	prefixes := make([]string, len(header))
	for i, h := range header {
		if keywords[sectionName(h)] != noPart {
			prefixes[i] = "**" + strings.ToUpper(sectionName(h)) + "** "
		} else if slices.Contains([]string{"status", "done", "priority"}, sectionName(h)) {
			prefixes[i] = "-"
		}
	}
	var items []item
	for _, row := range rows[2:] {
		var parts []string
		for i, cell := range cells(row.text) {
			if i < len(header) && prefixes[i] != "-" && cell != "" && (i > 0 || strconv.Itoa(atoi(cell)) != cell) {
				parts = append(parts, prefixes[i]+cell)
			}
		}
		row.text = strings.Join(parts, " ")
		items = append(items, newItem([]line{row}))
	}
	return items
}

func isThenColumn(header string) bool { return keywords[sectionName(header)] == thenPart }

func cells(row string) []string {
	all := strings.Split(strings.ReplaceAll(strings.TrimSuffix(row[1:], "|"), `\|`, "\x00"), "|")
	for i, cell := range all {
		all[i] = strings.TrimSpace(strings.ReplaceAll(cell, "\x00", "|"))
	}
	return all
}
