---
group_file: web-file
later: first
map: {b: 2}
