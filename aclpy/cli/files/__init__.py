"""The images and arrays that the commands read and write."""
