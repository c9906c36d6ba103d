repo:
  namespace: skipring
  api: v2.0
