n: [N]
