from railwright.cli import main

main()
