rules:
  - name: callward-data-folder
    when: '"file_path" in args && string(args.file_path).startsWith(DATA_DIR)'
    verdict: deny
    message: Agents may not touch Callward's data folder.
