db:
  hosts:
    db1:
    web1: {from: second}
