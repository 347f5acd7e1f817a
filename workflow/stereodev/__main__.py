from stereodev.cli import main

main()
