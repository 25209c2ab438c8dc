rules:
  - name: baseline-credential-in-arguments
    when: size(credentials) > 0
    verdict: deny
    message: The arguments hold a credential. Refer to it by the name of an environment variable instead.
